package io.fencelog.coordinator.rules;

import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.TaskCounts;

/**
 * Receives the details of a step that its {@link Decision} does not include, for metrics and
 * history. Its methods return nothing, so it cannot affect a decision. It must not throw or block,
 * and must not keep or modify its arguments.
 */
public interface StepObserver {
  StepObserver NONE = new StepObserver() {};

  /**
   * Called for each command that is decided, but not when a retry gets its stored outcome.
   *
   * @param outputs how many events and writes the step has so far, this command's included
   */
  default void decided(
      Command command, Outcome outcome, String principal, boolean authenticated, int outputs) {}

  /** Called for a renewal, with the time since the lease's grant or previous renewal. */
  default void renewed(long afterMs, long ttlMs) {}

  /**
   * Called at the end of a step for each queue that it may have changed, and for every queue when
   * the rules resume from a state. The counts are the observer's to keep.
   */
  default void queueChanged(String queue, TaskCounts tasks, int waiters) {}
}
