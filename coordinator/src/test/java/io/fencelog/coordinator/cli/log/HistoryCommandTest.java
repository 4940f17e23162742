package io.fencelog.coordinator.cli.log;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.cli.Main;
import io.fencelog.coordinator.compatibility.Released;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.tools.history.HistoryCsv;
import io.fencelog.coordinator.tools.history.Moment;
import io.fencelog.coordinator.tools.history.Span;
import java.io.PrintWriter;
import java.io.StringWriter;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import picocli.CommandLine;

class HistoryCommandTest {
  /** The evening of 30 January on this machine, and already the next day in UTC. */
  private static final Clock CLOCK =
      Clock.fixed(Instant.parse("2030-01-31T02:00:00Z"), ZoneId.of("America/Los_Angeles"));

  @Test
  void aDayAsCsvHasOnlyRowsOnStandardOutput() {
    String backup = "--backup=" + Released.path("backup-1");
    Cli.Result result =
        Cli.run(
            "history",
            "--holder=C",
            "--on=2030-01-31",
            "--zone=Asia/Tokyo",
            "--csv",
            backup,
            "--offline");

    assertThat(result.exit()).as(result.err()).isZero();
    assertThat(result.out().lines().map(line -> line.replaceFirst("(,\"old\").*", "$1")))
        .containsExactly(
            (char) 0xFEFF + HistoryCsv.HEADER,
            "\"2030-01-31T21:00:00.000+09:00\",5,0,\"GRANTED\",\"old\"",
            "\"2030-01-31T21:00:00.000+09:00\",6,0,\"REVOKED\",\"old\"",
            "\"2030-01-31T21:00:00.000+09:00\",6,1,\"REFUSED\",\"old\"");
    assertThat(result.err())
        .containsSubsequence("Covered:  position 0 ", "to position 7 ", "where the backup ends");
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          --on=yesterday                                    | 01-29T08:00:00 | 01-30T07:59:59.999
          --since=Yesterday;--until=today                   | 01-29T08:00:00 | 01-30T07:59:59.999
          --on=yesterday;--zone=utc                         | 01-30T00:00:00 | 01-30T23:59:59.999
          --on= 2030-01-30                                  | 01-30T00:00:00 | 01-30T23:59:59.999
          --on=TODAY;--zone=europe/berlin                   | 01-30T23:00:00 | 01-31T22:59:59.999
          --since=2030-01-29;--until=today                  | 01-29T08:00:00 | 01-30T07:59:59.999
          --since=2030-01-30;--until=1h ago                 | 01-30T00:00:00 | 01-31T01:00:00
          --since=2030-01-30 09:00;--until=0s;--zone=+05:30 | 01-30T03:30:00 | 01-31T02:00:00
          --since=2030-01-30;--until=2030-01-30T12:00Z;--zone=CET | 01-29T23:00:00 | 01-30T12:00:00
          """)
  void readsASpan(String arguments, String since, String until) {
    var command = CommandLine.populateCommand(new HistoryCommand(), arguments.split(";", -1));

    assertThat(command.when.span(CLOCK)).isEqualTo(new Span(time(since), time(until)));
  }

  @ParameterizedTest
  @CsvSource({
    "--on=yesterday, America/Los_Angeles",
    "--until=today, America/Los_Angeles",
    "--on=yesterday;--zone=Asia/Tokyo, Asia/Tokyo",
    "--on=2030-01-30, Z",
    "--since=2h, Z"
  })
  void printsInTheZoneThatItRead(String arguments, ZoneId zone) {
    var command = CommandLine.populateCommand(new HistoryCommand(), arguments.split(";", -1));

    assertThat(command.when.zoneToPrint(CLOCK)).isEqualTo(zone);
  }

  @ParameterizedTest
  @CsvSource(
      delimiter = '|',
      textBlock =
          """
          job;--prefix=j                               | cannot go with --prefix
          --prefix=j;--at=5                            | --at needs a RESOURCE
          job;--at=5;--on=today                        | --at cannot go with
          --on=today;--since=5                         | --on cannot go with
          --on=01/02/2030                              | a date like 2030-01-31
          --since=yesterday;--until=yesterday          | use --on
          --since=2030-01-31T12:00                     | a time with its zone
          --since=2030-10-27T02:30;--zone=Europe/Berlin | a time with its zone
          --zone=PST                                   | such as America/New_York
          --principal=a\tb                             | control characters
          --json;--csv                                 | cannot go with --csv
          """)
  void aUsageErrorNamesItsCause(String line, String message) {
    String[] arguments = ("history;" + line).split(";", -1);
    var err = new StringWriter();

    assertThat(Main.commandLine(arguments).setErr(new PrintWriter(err)).execute(arguments))
        .isEqualTo(2);
    assertThat(err.toString()).contains(message);
  }

  private static Moment time(String text) {
    return Moment.time(Instant.parse("2030-" + text + "Z"));
  }
}
