package io.fencelog.cli.queues;

import static java.util.stream.Collectors.joining;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.Json;
import io.fencelog.cli.JsonCommand;
import io.fencelog.cli.Remote;
import io.fencelog.cli.output.ListPrinter;
import io.fencelog.cli.output.Output;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Option;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "List a queue's tasks, or count them.",
      "--json prints one task a line, with its whole value and reason."
    },
    footer = {
      "  fencelog tasks research --counts",
      "  fencelog tasks research --state failed --json | jq -r .reason"
    })
public final class TasksCommand extends JsonCommand {
  private static final List<String> STATES =
      List.of("ready", "delayed", "running", "finished", "failed");

  @Parameters(paramLabel = "QUEUE", description = "The queue.")
  String queue = "";

  @Option(
      names = "--state",
      paramLabel = "STATE",
      description =
          "Only those that are ready, delayed, running, finished or failed, in the queue's order. Default: all, by id.")
  @Nullable String state;

  @Option(names = "--counts", description = "Print only how many are in each state.")
  boolean counts;

  @Override
  protected int run(Remote remote) throws InterruptedException {
    if (counts && state != null) {
      throw Failure.usage("give --state or --counts, not both");
    }
    Json query = new Json().with("queue", queue);
    if (counts) {
      // Naming a state spares the server a scan past the tasks of queues under this one.
      Json all =
          remote.get("tasks", query.with("state", "running").with("limit", 1)).object("counts");
      Output.line(json ? all : describe(all));
      return Exit.DONE;
    }
    query.with("state", state == null ? null : state.toLowerCase(Locale.ROOT));
    var listing = new ListPrinter("tasks", json, "ID STATE ATTEMPTS HOLDER VALUE REASON");
    Json all = listing.print(remote, query, TasksCommand::row).object("counts");
    listing.noteIfEmpty("no such tasks; '" + queue + "' has " + describe(all));
    return Exit.DONE;
  }

  private static String describe(Json counts) {
    return STATES.stream()
        .map(state -> counts.required(state) + " " + state)
        .collect(joining(", "));
  }

  private static List<String> row(Json task) {
    Long delay = task.number("delayMs");
    String reason = task.text("reason", "");
    return List.of(
        task.text("id", ""),
        task.text("state", "") + (delay == null ? "" : " " + Output.duration(delay)),
        task.required("attempts") + "/" + task.required("maxAttempts"),
        task.text("holder", ""),
        ListPrinter.value(task),
        reason.isEmpty() ? task.text("cause", "") : reason);
  }
}
