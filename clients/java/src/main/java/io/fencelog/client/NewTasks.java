package io.fencelog.client;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.NewTask;
import io.fencelog.client.internal.Commands;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.function.UnaryOperator;

/** Tasks to submit to a queue, in order. Immutable. */
public final class NewTasks {
  final List<NewTask> list;

  private NewTasks(List<NewTask> list) {
    this.list = list;
  }

  /** Tasks with copies of these values, by id, in the map's order. An id has no {@code /}. */
  public static NewTasks of(Map<String, byte[]> tasks) {
    List<NewTask> list = new ArrayList<>();
    tasks.forEach(
        (id, value) ->
            list.add(
                new NewTask(
                    requireNonNull(id, "id"),
                    ByteBuffer.wrap(requireNonNull(value, "value").clone()),
                    null,
                    null)));
    return new NewTasks(list);
  }

  /** These tasks, to become ready only after a delay. */
  public NewTasks delay(Duration delay) {
    long ms = Commands.millis("delay", delay);
    return map(task -> new NewTask(task.getId(), task.getValue(), ms, task.getMaxAttempts()));
  }

  /** These tasks, to fail after this many unfinished attempts instead of 5. */
  public NewTasks maxAttempts(int attempts) {
    return map(task -> new NewTask(task.getId(), task.getValue(), task.getDelayMs(), attempts));
  }

  private NewTasks map(UnaryOperator<NewTask> change) {
    return new NewTasks(list.stream().map(change).toList());
  }
}
