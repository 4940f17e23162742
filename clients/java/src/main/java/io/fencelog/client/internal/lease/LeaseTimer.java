package io.fencelog.client.internal.lease;

import java.util.concurrent.Future;

/**
 * The clock and the alarms by which {@link Keepers} run. {@link SystemTimer} is the real one, and
 * the test double has one that a test moves. Thread-safe.
 */
public interface LeaseTimer {
  /** The time in nanoseconds, on a monotonic clock that starts near zero. */
  long now();

  /** Runs a task, which must not block, at a time. The returned future cancels it. */
  Future<?> schedule(long at, Runnable task);

  /**
   * Sets the listener for the end of a suspend of the machine. The alarms that were set before it
   * would ring late, so the listener must set them again.
   */
  default void onResume(Runnable listener) {}

  /** Frees the timer's thread, if it has one. */
  default void close() {}
}
