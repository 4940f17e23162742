package io.fencelog.cli.queues;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import io.fencelog.cli.input.LineReader;
import io.fencelog.cli.output.Output;
import io.fencelog.cli.output.ProgressNotes;
import io.fencelog.cli.output.Terminal;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Add tasks to a queue, and print how many were new.",
      "Each line is an id, or each is a JSON object with id and any of value, valueBase64, delayMs and maxAttempts. All lines are checked before any is sent. An id that the queue has already is left alone, so it is safe to repeat."
    },
    footer = {
      "  seq 100 | fencelog submit pages",
      "  echo '{\"id\":17,\"value\":\"Summarise the report\"}' | fencelog submit research",
      "  fencelog submit research tasks.jsonl"
    })
public final class SubmitCommand extends IdempotentCommand {
  @Parameters(index = "0", paramLabel = "QUEUE", description = "The queue. It needs no setting up.")
  String queue = "";

  @Parameters(
      index = "1",
      arity = "0..1",
      paramLabel = "FILE",
      description = "The tasks, in UTF-8. Default: standard input.")
  @Nullable String file;

  @Override
  protected int run(Remote remote) throws InterruptedException {
    if (file == null && Terminal.isAttached()) {
      throw Failure.usage("name the FILE of tasks, pipe them in, or give - to type them");
    }
    String source = file == null ? "-" : file;
    var progress = new ProgressNotes();
    try (var batches = new TaskBatches()) {
      TaskLines.read(
          source,
          queue,
          (task, line) -> {
            batches.add(task, line);
            progress.show(() -> "checked " + line + " lines");
          });
      long added = send(remote, source, batches, progress);
      if (batches.count() == 0) {
        Output.note("the input has no tasks");
      } else if (added < batches.count()) {
        Output.note(
            "left %s of %s alone, since their ids were in the queue already or earlier in the input"
                .formatted(batches.count() - added, batches.count()));
      }
      if (!json) {
        Output.line(added);
      }
    }
    return Exit.DONE;
  }

  /** Returns how many tasks were new. */
  private long send(Remote remote, String source, TaskBatches batches, ProgressNotes progress)
      throws InterruptedException {
    long sent = 0;
    long added = 0;
    for (var batch = batches.take(); batch != null; batch = batches.take()) {
      Json body = new Json().with("queue", queue).with("tasks", batch.tasks());
      Json answer;
      try {
        answer = remote.post("submit", body, requestId(sent));
      } catch (Failure failure) {
        throw explain(failure, source, batch, sent);
      }
      print(answer);
      added += answer.texts("added").size();
      sent += batch.tasks().size();
      long done = sent;
      progress.show(() -> "submitted " + done + " of " + batches.count() + " tasks");
    }
    return added;
  }

  /** Names the line of a task that the server refused, as for the namespace's limit on a value. */
  private static Failure explain(
      Failure failure, String source, TaskBatches.Batch batch, long sent) {
    Failure named =
        failure.naming(
            item ->
                LineReader.place(
                    source, batch.lines().get(Integer.parseInt(item.replaceAll("\\D", "")))));
    return sent == 0
        ? named
        : named.adding(
            ". The tasks before line %s were submitted, and it is safe to submit them again"
                .formatted(batch.lines().get(0)));
  }
}
