package io.fencelog.coordinator.server.dashboard.queues;

import static java.util.Objects.requireNonNullElseGet;

import io.fencelog.avro.TaskState;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.state.QueueHead;
import io.fencelog.state.Task;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One queue's counts, and a page of its failed tasks in the order in which they failed. The cost of
 * a page does not depend on the size of the queue, and no task's value is read.
 *
 * @param next the cursor of the next page, or null if this is the last
 */
public record QueueDetail(
    QueueRow counts, List<FailedTask> failed, @Nullable String next, boolean mayRetry) {
  private static final int PAGE = 25;

  /**
   * A task, and how its last attempt ended.
   *
   * @param cursor its place among the failed tasks. It gets a later one if it fails again
   * @param endedAt in Unix milliseconds
   */
  public record FailedTask(
      String cursor,
      String id,
      int attempts,
      @Nullable String holder,
      @Nullable String cause,
      @Nullable String reason,
      @Nullable Long endedAt) {}

  public static QueueDetail of(StateQueries state, String queue, String after, Caller caller) {
    List<FailedTask> failed = new ArrayList<>();
    state
        .tasks()
        .scan(
            queue,
            TaskState.FAILED,
            after,
            (cursor, resource) -> {
              // The coordinator goes on meanwhile, so the task may just have been retried or
              // purged.
              Task task = state.task(resource);
              if (task != null && task.getState().equals(TaskState.FAILED.name())) {
                failed.add(describe(cursor, resource.substring(queue.length() + 1), task));
              }
              return failed.size() <= PAGE;
            });
    boolean more = failed.size() > PAGE;
    return new QueueDetail(
        QueueRow.of(state, queue, requireNonNullElseGet(state.queue(queue), QueueHead::new)),
        more ? failed.subList(0, PAGE) : failed,
        more ? failed.get(PAGE - 1).cursor() : null,
        caller.verbs().contains(Verb.LEASE));
  }

  private static FailedTask describe(String cursor, String id, Task task) {
    return new FailedTask(
        cursor,
        id,
        task.getAttempts(),
        task.getHolder(),
        task.getCause(),
        task.getReason(),
        task.getEndedAt());
  }
}
