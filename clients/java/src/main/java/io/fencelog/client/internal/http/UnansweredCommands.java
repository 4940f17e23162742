package io.fencelog.client.internal.http;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.BooleanSupplier;

/** Counts the commands that await their answers, for back-pressure and for a close. Thread-safe. */
final class UnansweredCommands {
  /** How many bytes of commands may await their answers before callers are made to wait. */
  private static final long ROOM_BYTES = 8 << 20;

  /** A fixed cost for each command, so that the limit in bytes also limits their number. */
  private static final long OVERHEAD_BYTES = 16 << 10;

  private long pendingBytes;
  private int pending;

  /** Counts a command until its answer comes. */
  void add(long bytes, CompletableFuture<?> answer) {
    count(bytes + OVERHEAD_BYTES, answer);
  }

  /** Counts an acquire that waits. It takes no room, since it may stay open for hours. */
  void addWaiter(CompletableFuture<?> answer) {
    count(0, answer);
  }

  boolean awaitRoom(Duration timeout) throws InterruptedException {
    return await(() -> pendingBytes < ROOM_BYTES, timeout);
  }

  boolean awaitNone(Duration timeout) throws InterruptedException {
    return await(() -> pending == 0, timeout);
  }

  private void count(long bytes, CompletableFuture<?> answer) {
    adjust(1, bytes);
    var unused = answer.whenComplete((done, error) -> adjust(-1, -bytes));
  }

  private synchronized void adjust(int commands, long bytes) {
    pending += commands;
    pendingBytes += bytes;
    notifyAll();
  }

  private synchronized boolean await(BooleanSupplier condition, Duration timeout)
      throws InterruptedException {
    long end = System.nanoTime() + timeout.toNanos();
    while (!condition.getAsBoolean() && end - System.nanoTime() > 0) {
      NANOSECONDS.timedWait(this, end - System.nanoTime());
    }
    return condition.getAsBoolean();
  }
}
