package io.fencelog.cli.queues;

import io.fencelog.cli.Exit;
import io.fencelog.cli.Failure;
import io.fencelog.cli.IdempotentCommand;
import io.fencelog.cli.Json;
import io.fencelog.cli.Remote;
import java.util.ArrayList;
import java.util.List;
import picocli.CommandLine.Command;
import picocli.CommandLine.Parameters;

@Command(
    description = {
      "Make failed tasks ready, with all of their attempts.",
      "It goes on after a task that is refused, and then exits 14 if that does not exist, or 2 if it has not failed."
    },
    footer = "  fencelog retry research/17 research/18")
public final class RetryCommand extends IdempotentCommand {
  @Parameters(paramLabel = "QUEUE/ID", arity = "1..*", description = "The tasks.")
  List<String> tasks = new ArrayList<>();

  @Override
  protected int run(Remote remote) throws InterruptedException {
    int exit = Exit.DONE;
    for (int i = 0; i < tasks.size(); i++) {
      String task = tasks.get(i);
      try {
        print(remote.post("retry", new Json().with("resource", task), requestId(i)));
      } catch (Failure failure) {
        if (failure.exit() == Exit.NOT_FOUND) {
          report(task.contains("/") ? failure : failure.adding("; name it as QUEUE/ID"));
        } else if (failure.exit() == Exit.USAGE) {
          report(failure.adding(" ('" + task + "')"));
        } else {
          throw failure;
        }
        exit = exit == Exit.DONE ? failure.exit() : exit;
      }
    }
    return exit;
  }
}
