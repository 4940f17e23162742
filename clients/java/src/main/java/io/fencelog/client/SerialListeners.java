package io.fencelog.client;

import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Calls users' listeners one at a time, in order, on a borrowed thread. What they throw is logged.
 */
final class SerialListeners {
  private static final Logger log = LoggerFactory.getLogger(Fencelog.class);

  private final Executor executor;
  private final Queue<Runnable> queue = new ArrayDeque<>(0);
  private boolean running;
  private volatile @Nullable Thread thread;

  SerialListeners(Executor executor) {
    this.executor = executor;
  }

  void add(Runnable listener) {
    synchronized (this) {
      queue.add(listener);
      if (running) {
        return;
      }
      running = true;
    }
    executor.execute(this::drain);
  }

  synchronized int backlog() {
    return queue.size();
  }

  /** Whether the caller is one of these listeners. */
  boolean isCalling() {
    return Thread.currentThread().equals(thread);
  }

  private void drain() {
    for (Runnable listener = next(); listener != null; listener = next()) {
      try {
        listener.run();
      } catch (RuntimeException | Error e) {
        log.error("A listener threw", e);
      }
    }
  }

  private synchronized @Nullable Runnable next() {
    running = !queue.isEmpty();
    thread = running ? Thread.currentThread() : null;
    return queue.poll();
  }
}
