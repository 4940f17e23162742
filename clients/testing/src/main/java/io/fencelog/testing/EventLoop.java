package io.fencelog.testing;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.client.internal.Threads;
import io.fencelog.client.internal.lease.LeaseTimer;
import java.util.Comparator;
import java.util.Queue;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.PriorityBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicLong;

/**
 * Runs tasks one at a time, and alarms on a clock that only {@link #advance} moves.
 *
 * <p>A client sends a command while it holds a lease's lock, and deciding the command can notify
 * other leases. To decide it on the spot could therefore deadlock, so {@link #post} and {@link #at}
 * only enqueue, and take no lock. The queue is drained by a background thread, or by a caller that
 * needs it empty.
 */
final class EventLoop implements LeaseTimer {
  private record Alarm(long atMs, long order, Runnable task, Future<?> handle) {}

  private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
  private final Queue<Alarm> alarms =
      new PriorityBlockingQueue<>(
          16, Comparator.comparingLong(Alarm::atMs).thenComparingLong(Alarm::order));
  private final AtomicLong alarmsSet = new AtomicLong();

  /** One queued drain is enough for any number of tasks. The thread ends when it is idle. */
  private final Executor background =
      new ThreadPoolExecutor(
          0,
          1,
          1,
          SECONDS,
          new ArrayBlockingQueue<>(1),
          Threads.named("fencelog-in-memory"),
          new ThreadPoolExecutor.DiscardPolicy());

  private volatile long nowMs;

  long nowMs() {
    return nowMs;
  }

  void post(Runnable task) {
    tasks.add(task);
    background.execute(this::settle);
  }

  /** Sets an alarm, which the returned future cancels. */
  Future<?> at(long atMs, Runnable task) {
    var handle = new CompletableFuture<Void>();
    alarms.add(new Alarm(atMs, alarmsSet.incrementAndGet(), task, handle));
    if (atMs <= nowMs) {
      background.execute(this::settle);
    }
    return handle;
  }

  /** Runs all that is due, and all that follows from it. */
  void settle() {
    advance(0);
  }

  /** Moves the clock from alarm to alarm, and runs the queued tasks before each move. */
  synchronized void advance(long ms) {
    long until = nowMs + ms;
    while (true) {
      for (Runnable task = tasks.poll(); task != null; task = tasks.poll()) {
        task.run();
      }
      Alarm first = alarms.peek();
      if (first == null || (first.atMs() > until && !first.handle().isCancelled())) {
        nowMs = until;
        return;
      }
      // Another thread may have set an earlier alarm since the look, so this takes that very one.
      alarms.remove(first);
      if (!first.handle().isCancelled()) {
        nowMs = Math.max(nowMs, first.atMs());
        first.task().run();
      }
    }
  }

  @Override
  public long now() {
    return MILLISECONDS.toNanos(nowMs);
  }

  @Override
  public Future<?> schedule(long atNanos, Runnable task) {
    return at(NANOSECONDS.toMillis(atNanos - 1) + 1, task);
  }
}
