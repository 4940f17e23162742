package io.fencelog.client.internal;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.util.concurrent.Future;
import java.util.concurrent.ScheduledThreadPoolExecutor;
import java.util.concurrent.ThreadPoolExecutor;

/**
 * A timer thread for deadlines, nearly all of which are cancelled. Thread-safe.
 *
 * <p>The JDK's scheduler wakes its thread whenever a new task is the earliest. With one call in
 * flight that is every call, and a wake-up costs about as much as sending the request. So while
 * alarms are being set, an empty task is kept ahead of them.
 */
public final class Alarms implements AutoCloseable {
  private static final long SHORT_NANOS = MILLISECONDS.toNanos(20);
  private static final long LONGEST_LEAD_NANOS = MILLISECONDS.toNanos(5_000);

  private final ScheduledThreadPoolExecutor timer;

  /** A race on it costs only a spare task or a wake-up. */
  private volatile long emptyTaskAt = System.nanoTime();

  public Alarms(String threadName) {
    timer =
        new ScheduledThreadPoolExecutor(
            1, Threads.named(threadName), new ThreadPoolExecutor.DiscardPolicy());
    timer.setRemoveOnCancelPolicy(true);
  }

  /** Runs a task, which must not block, after a delay. After a close, it is never run. */
  public Future<?> set(long delayNanos, Runnable task) {
    long now = System.nanoTime();
    long ahead = emptyTaskAt - now;
    if (delayNanos > SHORT_NANOS && (ahead <= 0 || ahead > delayNanos)) {
      long delay = Math.min(delayNanos / 2, LONGEST_LEAD_NANOS);
      emptyTaskAt = now + delay;
      var unused = timer.schedule(() -> {}, delay, NANOSECONDS);
    }
    return timer.schedule(task, delayNanos, NANOSECONDS);
  }

  /** Whether no task is waiting. It may take 5 s after the last was cancelled to become true. */
  public boolean isEmpty() {
    return timer.getQueue().isEmpty();
  }

  public boolean isClosed() {
    return timer.isShutdown();
  }

  @Override
  public void close() {
    timer.shutdownNow();
  }
}
