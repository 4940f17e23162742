package io.fencelog.coordinator.server.dashboard.queues;

import io.fencelog.avro.TaskCounts;
import io.fencelog.coordinator.rules.TaskReader;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.state.QueueHead;

/**
 * A queue's tasks, counted by state.
 *
 * @param waiters the workers that wait for a task, counted up to {@value #MANY_WAITERS}
 */
public record QueueRow(
    String name, long ready, long delayed, long running, long finished, long failed, int waiters) {
  private static final int MANY_WAITERS = 100;

  static QueueRow of(StateQueries state, String name, QueueHead head) {
    TaskCounts counts = TaskReader.counts(head);
    return new QueueRow(
        name,
        counts.getReady(),
        counts.getDelayed(),
        counts.getRunning(),
        counts.getFinished(),
        counts.getFailed(),
        state.taskWaiters(name).count(MANY_WAITERS));
  }
}
