package io.fencelog.coordinator.dev.swarm;

import static java.util.Objects.requireNonNull;

import java.util.List;
import java.util.Map;

/** Keeps a few tasks ready in a queue. It submits no faster than the workers take them. */
final class Submitter {
  private static final int BACKLOG = 8;

  /** One task in this many has a source that a {@link Worker} cannot use. */
  private static final int BROKEN_EVERY = 9;

  private Submitter() {}

  static void keepFilled(Agent agent, String queue) throws InterruptedException {
    List<String> broken = Worker.ERRORS.keySet().stream().sorted().toList();
    for (int number = 1; ; number++) {
      while (ready(agent, queue) >= BACKLOG) {
        Thread.sleep(2_000);
      }
      String source =
          number % BROKEN_EVERY == 1 ? broken.get(number / BROKEN_EVERY % broken.size()) : "paper";
      // The first task has one attempt, so that a viewer soon sees a failure.
      Map<String, ?> task =
          Map.of("id", "topic-" + number, "value", source, "maxAttempts", number == 1 ? 1 : 3);
      agent.post("submit", Map.of("queue", queue, "tasks", List.of(task))).orThrow();
    }
  }

  private static long ready(Agent agent, String queue) throws InterruptedException {
    Object counts = agent.get("tasks", Map.of("queue", queue, "limit", 1)).orThrow().get("counts");
    return (Long) requireNonNull(((Map<?, ?>) requireNonNull(counts)).get("ready"));
  }
}
