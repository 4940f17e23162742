package io.fencelog.examples;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.client.Change;
import io.fencelog.client.Commit;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Task;
import java.time.Duration;
import java.util.Map;

/**
 * Works the queue that examples/python/research.py fills, beside any number of other workers in
 * either language. Kill it or freeze it: another takes its tasks over, and each gets one result.
 */
public final class ResearchWorker {
  private ResearchWorker() {}

  /** Takes Kafka's address and the namespace. It runs until it is told to stop. */
  public static void main(String[] arguments) throws InterruptedException {
    var properties = Map.of("bootstrap.servers", arguments[0], "fencelog.namespace", arguments[1]);
    try (var fencelog = Fencelog.connect(properties)) {
      fencelog
          .queue("research")
          .ttl(Duration.ofSeconds(3))
          .coolDown(Duration.ofMillis(100), Duration.ofMinutes(1))
          .parallel(16)
          .work(ResearchWorker::research);
    }
  }

  private static void research(Task task) throws InterruptedException {
    Thread.sleep(50); // Stands for a call to a model.
    if (task.text().startsWith("Guess")) {
      throw new IllegalStateException("no source answers this");
    }
    Commit commit = Commit.of(Change.write("result", ("Notes on: " + task.text()).getBytes(UTF_8)));
    if (task.text().startsWith("Compare")) {
      // The follow-up task is added only if the result is stored, and the other way round.
      byte[] followUp = "Check the comparison".getBytes(UTF_8);
      commit = commit.submit("research", Map.of(task.id() + "-check", followUp));
    }
    task.finish(commit);
  }
}
