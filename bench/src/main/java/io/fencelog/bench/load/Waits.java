package io.fencelog.bench.load;

import static io.fencelog.bench.load.Failure.require;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.BooleanSupplier;

/** Blocking, with a limit and without checked exceptions. */
public final class Waits {
  private static final Duration PATIENCE = Duration.ofMinutes(2);

  private Waits() {}

  public static <T> T result(CompletableFuture<T> future) {
    try {
      return future.get(PATIENCE.toSeconds(), TimeUnit.SECONDS);
    } catch (ExecutionException e) {
      throw e.getCause() instanceof Failure failure
          ? failure
          : new Failure("an operation failed: " + e.getCause(), e.getCause());
    } catch (TimeoutException e) {
      throw new Failure("an operation had no answer in " + PATIENCE.toSeconds() + " s", e);
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  public static void sleep(Duration duration) {
    try {
      TimeUnit.NANOSECONDS.sleep(duration.toNanos());
    } catch (InterruptedException e) {
      throw interrupted(e);
    }
  }

  public static void until(String what, BooleanSupplier condition) {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      require(secondsSince(start) < PATIENCE.toSeconds(), "gave up waiting for", what);
      sleep(Duration.ofMillis(100));
    }
  }

  public static double secondsSince(long nanoTime) {
    return (System.nanoTime() - nanoTime) / 1e9;
  }

  public static Failure interrupted(InterruptedException cause) {
    Thread.currentThread().interrupt();
    return new Failure("interrupted", cause);
  }
}
