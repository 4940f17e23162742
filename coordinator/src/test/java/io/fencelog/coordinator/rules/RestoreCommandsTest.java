package io.fencelog.coordinator.rules;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.tuple;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class RestoreCommandsTest {
  private static final long BASE = 1_800_000_000_000_000L;

  private final MemoryLog log = new MemoryLog();

  @BeforeEach
  void begin() {
    log.genesis(BASE, MemoryLog.settings());
  }

  @Test
  void nothingIsServedUntilOpenEvenAfterAFailover() {
    log.ask("restore_entry job token=7 version=1 value=old");
    log.failOver();

    for (String command : List.of("acquire job holder=A", "read job", "transfer job holder=A")) {
      assertThat(log.ask(command).getMessage()).contains("has not finished");
    }
    log.ask("open");
    assertThat(log.ask("acquire job holder=A").getToken()).isGreaterThan(BASE);
  }

  @Test
  void everyOldTokenIsRefused() {
    log.ask("restore_token job token=7 holder=A principal=p", "open");

    assertThat(write(6).getCode()).isEqualTo(Code.STALE_TOKEN);
    assertThat(write(7).getCause()).isEqualTo(Cause.RESTORED);
    assertThat(write(8).getCode()).as("one the backup never saw").isEqualTo(Code.UNKNOWN_TOKEN);
    assertThat(log.ask("renew job token=7").getCode()).isEqualTo(Code.LEASE_ENDED);
    log.ask("acquire job holder=B");
    assertThat(write(8).getCode()).isEqualTo(Code.STALE_TOKEN);
  }

  @Test
  void theHoldersOfSubtreesAndOfSharedLeasesAreToldOfTheRestoreToo() {
    log.ask(
        "restore_token dir token=7 holder=A subtree=true",
        "restore_token job token=5 holder=B shared=true",
        "restore_token job token=6 holder=C shared=true",
        "open");

    assertThat(List.of("write dir/b value=x token=7", "renew job token=5", "renew job token=6"))
        .allSatisfy(late -> assertThat(log.ask(late).getCause()).isEqualTo(Cause.RESTORED));
    assertThat(log.ask("write dir/b value=x token=6").getCode()).isEqualTo(Code.STALE_TOKEN);
  }

  private Outcome write(long token) {
    return log.ask("write job value=x token=" + token);
  }

  @Test
  void onlyALeaseThatWasLiveGetsAnEvent() {
    List<Command> commands =
        Stream.of("restore_token live token=7 holder=A principal=p", "restore_token over token=5")
            .map(Commands::parse)
            .toList();

    assertThat(log.request("r", "", commands).events())
        .extracting(
            Event::getKind,
            Event::getResource,
            Event::getCause,
            Event::getHolder,
            Event::getPosition)
        .containsExactly(tuple(EventKind.EXPIRED, "live", Cause.RESTORED, "A", BASE + 1));
  }

  @Test
  void versionsGoOnCountingForDeletedEntriesToo() {
    log.ask(
        "restore_entry job key=kept token=7 version=3 value=old",
        "restore_entry job key=gone token=7 version=5",
        "open");
    long token = log.ask("acquire job holder=A").getToken();

    assertThat(log.ask("read job key=kept").getValue()).isEqualTo(UTF_8.encode("old"));
    assertThat(log.ask("read job key=gone").getCode()).isEqualTo(Code.NOT_FOUND);
    assertThat(log.ask("write job key=kept value=x expectedVersion=3 token=" + token).getVersion())
        .isEqualTo(4);
    assertThat(log.ask("write job key=gone value=x expectedVersion=0 token=" + token).getVersion())
        .isEqualTo(6);
  }

  @Test
  void aQuarantineHoldsBackEveryGrantAndThenServesTheQueue() {
    log.ask("restore_entry job token=7 version=1 value=old", "open waitMs=5000");
    log.failOver();

    assertThat(log.ask("acquire job holder=A").getRemainingMs()).isEqualTo(5_000);
    assertThat(log.ask("transfer job holder=A").getCode()).isEqualTo(Code.HELD);
    assertThat(log.ask("read job").getKind()).isEqualTo(OutcomeKind.FOUND);
    assertThat(log.ask("acquire job holder=B waitMs=60000").getKind())
        .isEqualTo(OutcomeKind.QUEUED);
    assertThat(log.pass(4_999)).flatMap(Decision::events).isEmpty();
    assertThat(log.pass(1))
        .flatMap(Decision::events)
        .extracting(Event::getHolder)
        .containsExactly("B");
  }

  @Test
  void aQuarantineRunsOutWithNoTraffic() {
    log.ask("open waitMs=60000");
    log.pass(60_000);

    assertThat(log.ask("acquire job holder=A").getKind()).isEqualTo(OutcomeKind.GRANTED);
  }

  @Test
  void restoreCommandsCannotTouchALogThatIsOpenOrPassTheBase() {
    assertThat(log.ask("restore_token job token=" + BASE).getMessage()).contains("below the base");
    log.ask("open");

    for (MemoryLog open : List.of(log, MemoryLog.withGenesis())) {
      for (String command :
          List.of(
              "restore_token job token=1",
              "restore_entry job token=1 version=1",
              "open waitMs=9")) {
        assertThat(open.ask(command).getMessage()).contains("not being restored");
      }
    }
  }
}
