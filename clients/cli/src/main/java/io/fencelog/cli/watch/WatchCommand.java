package io.fencelog.cli.watch;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.leases.AcquireTarget;
import io.fencelog.cli.output.Output;
import io.fencelog.cli.output.Terminal;
import io.fencelog.client.internal.http.EventStream;
import java.time.Instant;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.StringJoiner;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;

@Command(
    description = {
      "Print events, or accepted writes, as they happen.",
      "After a break it resumes where it left off."
    },
    footer = {
      "  fencelog watch --prefix tasks/",
      "  fencelog watch --at-risk",
      "  fencelog watch --writes --snapshot --json"
    })
public final class WatchCommand extends IdempotentCommand {
  @Option(
      names = "--prefix",
      paramLabel = "TEXT",
      description = "Only resources that start with this.")
  @Nullable String prefix;

  @Option(
      names = "--at-risk",
      description = "Only leases that are about to run out, and what became of them.")
  boolean atRisk;

  @Option(names = "--writes", description = "Accepted writes and deletes, in place of events.")
  boolean writes;

  @Option(names = "--snapshot", description = "With --writes: begin with the current entries.")
  boolean snapshot;

  @Option(names = "--from-start", description = "Begin with the oldest that is kept. Default: now.")
  boolean fromStart;

  @Option(names = "--count", paramLabel = "N", description = "Exit after this many lines.")
  long count = Long.MAX_VALUE;

  /** The live leases that have had a warning, by token and resource. */
  private final Set<String> warned = new HashSet<>();

  @Override
  protected int run(Remote remote) throws InterruptedException {
    if (atRisk && writes) {
      throw Failure.usage("give --at-risk or --writes, not both");
    }
    if (snapshot && (!writes || fromStart)) {
      throw Failure.usage("--snapshot goes with --writes, and without --from-start");
    }
    if (count < 1) {
      throw Failure.usage("--count must be at least 1");
    }
    Json query =
        new Json()
            .with("prefix", prefix)
            .with("from", fromStart ? "start" : null)
            .with("snapshot", snapshot ? "true" : null);
    new EventStream(remote.api(), writes ? "writes" : "events", query.fields(), null)
        .follow(new WatchReader(remote, this::show, Output::note));
    return Exit.DONE;
  }

  private boolean show(Json record) {
    if (atRisk && !concernsRisk(record)) {
      return true;
    }
    Output.line(json ? record : Terminal.printable(describe(record)));
    return --count > 0;
  }

  private boolean concernsRisk(Json event) {
    String lease = event.number("token") + " " + event.text("resource", "");
    return switch (event.text("kind", "")) {
      case "AT_RISK" -> {
        warned.add(lease);
        yield true;
      }
      // Show these even if no warning was seen: it may have come before the watch began, and a
      // lease that reaches its maximum hold gets none.
      case "RECOVERED", "EXPIRED" -> {
        warned.remove(lease);
        yield !Set.of("UNCONFIRMED", "RESTORED").contains(event.text("cause", ""));
      }
      case "RELEASED", "REVOKED", "TRANSFERRED" -> warned.remove(lease);
      default -> false;
    };
  }

  private static String describe(Json record) {
    var line = new StringJoiner(" ");
    Long time = record.number("appendTime");
    line.add(time == null ? "-" : Instant.ofEpochSecond(time / 1_000).toString());
    String kind = record.text("kind", "");
    line.add(kind).add(record.text("resource", "-"));
    for (String name : List.of("token", "version", "attempt")) {
      if (record.number(name) != null) {
        line.add(name + "=" + record.number(name));
      }
    }
    for (String name :
        List.of(
            "holder",
            "key",
            "command",
            "code",
            "cause",
            "actor",
            "reason",
            "message",
            "value",
            "valueBase64")) {
      String text = record.text(name, "");
      if (!text.isEmpty() && !(name.equals("cause") && text.equals(kind))) {
        line.add(name + "=" + quoted(text));
      }
    }
    if (!AcquireTarget.extent(record).isEmpty()) {
      line.add("kind=" + AcquireTarget.extent(record));
    }
    addTime(line, "left", record.number("remainingMs"));
    addTime(line, "cool-down", record.number("coolDownMs"));
    addTime(line, "delay", record.number("delayMs"));
    return line.toString();
  }

  private static void addTime(StringJoiner line, String label, @Nullable Long ms) {
    if (ms != null) {
      line.add(label + "=" + Output.duration(ms));
    }
  }

  private static String quoted(String text) {
    String shown = Output.brief(text);
    return shown.matches("[^\\s\"\\\\]+")
        ? shown
        : '"' + shown.replace("\\", "\\\\").replace("\"", "\\\"").replace("\n", "\\n") + '"';
  }
}
