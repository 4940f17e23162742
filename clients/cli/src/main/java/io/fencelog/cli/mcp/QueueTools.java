package io.fencelog.cli.mcp;

import static io.fencelog.client.internal.Refusals.quote;
import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Commands;
import java.time.Duration;

/** The tools that need no lease, and add, retry or remove tasks. */
final class QueueTools {
  /** Clients commonly give up on a call after a minute. */
  private static final Duration LONGEST_PURGE = Duration.ofSeconds(30);

  private final CommandSender sender;

  QueueTools(CommandSender sender) {
    this.sender = sender;
  }

  String submit(Arguments arguments) throws InterruptedException {
    Command submit = Commands.onQueue(CommandKind.SUBMIT, requireNonNull(arguments.text("queue")));
    submit.setTasks(arguments.tasks());
    return ToolMessages.submitted(
        CommandSender.accepted(
            submit,
            sender.ask(submit, "It is safe to submit the same tasks again."),
            "Nothing was submitted"));
  }

  String retry(Arguments arguments) throws InterruptedException {
    Command retry = Commands.of(CommandKind.RETRY, arguments.resource());
    CommandSender.accepted(
        retry, sender.ask(retry, "Call tasks to see its state."), "Nothing was retried");
    return "The task " + quote(arguments.resource()) + " is ready, with all of its attempts.";
  }

  String purge(Arguments arguments) throws InterruptedException {
    var purge = new Command();
    purge.setKind(CommandKind.PURGE);
    purge.setResource(arguments.text("resource"));
    purge.setPrefix(arguments.text("prefix"));
    if ((purge.getResource() == null) == (purge.getPrefix() == null)) {
      throw new ToolError("Nothing was purged. Give exactly one of resource and prefix.");
    }
    long start = System.nanoTime();
    long purged = 0;
    do {
      Outcome page =
          CommandSender.accepted(
              purge,
              sender.ask(purge, "Some may have been purged. It is safe to call purge again."),
              purged == 0 ? "Nothing was purged" : "The purge stopped after " + purged);
      purged += page.getPurged();
      purge.setAfter(page.getNext());
    } while (purge.getAfter() != null && System.nanoTime() - start < LONGEST_PURGE.toNanos());
    return "Resources purged: "
        + purged
        + "."
        + (purge.getPrefix() == null ? "" : " Any in use, and unfinished tasks, were left alone.")
        + (purge.getAfter() == null ? "" : " There are more: call purge again.");
  }
}
