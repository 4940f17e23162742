package io.fencelog.client.internal.http;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Runs at most so many tasks at a time on another executor's threads, and queues the rest in order.
 *
 * <p>A fixed pool would do the same, but it starts a thread for each task until it is full, and
 * then uses them all in turn. Over a cached pool, a caller with one request in flight keeps using
 * one thread.
 */
final class LimitedExecutor implements Executor {
  private final Executor threads;
  private final int limit;
  private final Queue<Runnable> waiting = new ArrayDeque<>();
  private int running;

  LimitedExecutor(Executor threads, int limit) {
    this.threads = threads;
    this.limit = limit;
  }

  @Override
  public void execute(Runnable task) {
    synchronized (this) {
      if (running == limit) {
        waiting.add(task);
        return;
      }
      running++;
    }
    try {
      threads.execute(() -> runFrom(task));
    } catch (RuntimeException | Error noThread) {
      synchronized (this) {
        running--;
      }
      throw noThread;
    }
  }

  private void runFrom(Runnable first) {
    for (Runnable task = first; task != null; task = next()) {
      try {
        task.run();
      } catch (RuntimeException | Error e) {
        Thread thread = Thread.currentThread();
        thread.getUncaughtExceptionHandler().uncaughtException(thread, e);
      }
    }
  }

  private synchronized @Nullable Runnable next() {
    if (waiting.isEmpty()) {
      running--;
    }
    return waiting.poll();
  }
}
