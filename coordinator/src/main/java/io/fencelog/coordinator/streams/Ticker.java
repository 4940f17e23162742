package io.fencelog.coordinator.streams;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.avro.Settings;
import io.fencelog.client.internal.Threads;
import java.util.Map;
import java.util.OptionalLong;
import org.jspecify.annotations.Nullable;

/**
 * Keeps the log's clock running: appends a tick when a deadline is due, and after each silent
 * second while anything is live. It decides nothing, so its timing cannot make a decision wrong.
 *
 * <p>It has its own thread because a punctuator runs only between polls, up to 100 ms late.
 */
final class Ticker implements AutoCloseable {
  private static final long SILENCE_MS = 1_000;
  private static final long NEVER = Long.MAX_VALUE;

  private final TickSender ticks;
  private final Thread thread = Threads.named("fencelog-ticker").newThread(this::run);
  private final long origin = System.nanoTime();

  // Guarded by this. Times are nanoseconds since the origin.
  private long dueAt = NEVER;
  private long sleepingUntil = NEVER;
  private @Nullable Settings settings;

  /** While a tick is in flight, the time at which to presume it lost and allow another. */
  private long quietUntil;

  Ticker(TickSender ticks) {
    this.ticks = ticks;
    thread.start();
  }

  /** Called after each record, with the log time until the rules next need one. */
  synchronized void schedule(OptionalLong dueInMs, boolean wasTick, Settings settings) {
    this.settings = settings;
    dueAt =
        dueInMs.isEmpty()
            ? NEVER
            : now() + MILLISECONDS.toNanos(Math.min(dueInMs.getAsLong(), SILENCE_MS));
    if (wasTick) {
      quietUntil = 0;
    }
    if (Math.max(dueAt, quietUntil) < sleepingUntil) {
      notifyAll();
    }
  }

  /** Stops ticking until the next {@link #schedule}. */
  synchronized void pause() {
    dueAt = NEVER;
  }

  private void run() {
    try {
      while (true) {
        ticks.append(awaitDue(), Map.of());
      }
    } catch (InterruptedException closed) {
      Thread.currentThread().interrupt();
    }
  }

  private synchronized Settings awaitDue() throws InterruptedException {
    while ((sleepingUntil = Math.max(dueAt, quietUntil)) > now()) {
      NANOSECONDS.timedWait(this, sleepingUntil - now());
    }
    quietUntil = now() + MILLISECONDS.toNanos(SILENCE_MS);
    return requireNonNull(settings);
  }

  private long now() {
    return System.nanoTime() - origin;
  }

  @Override
  public void close() {
    thread.interrupt();
    try {
      thread.join();
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
