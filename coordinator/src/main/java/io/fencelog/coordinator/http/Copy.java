package io.fencelog.coordinator.http;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.coordinator.rules.State;
import io.fencelog.coordinator.streams.StateView;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Reads this instance's copy of the state, waiting for it if need be. The copy is away for a moment
 * whenever a coordinator joins or leaves, and a standby's lags, so a first miss is no refusal.
 */
final class Copy {
  /** Longer than a failover takes. */
  static final long PATIENCE = SECONDS.toNanos(10);

  private static final long PAUSE_MS = 50;

  private Copy() {}

  /** The first result of the query that is not null. No thread waits meanwhile. */
  static <T> CompletableFuture<T> read(
      StateView view, Executor executor, Function<State, @Nullable T> query) {
    Executor later = CompletableFuture.delayedExecutor(PAUSE_MS, MILLISECONDS, executor);
    return read(view, later, query, System.nanoTime());
  }

  private static <T> CompletableFuture<T> read(
      StateView view, Executor later, Function<State, @Nullable T> query, long start) {
    T result = view.<T>read(query).orElse(null);
    if (result != null) {
      return CompletableFuture.completedFuture(result);
    }
    if (System.nanoTime() - start > PATIENCE) {
      return CompletableFuture.failedFuture(Moment.noCopy());
    }
    return CompletableFuture.runAsync(() -> {}, later)
        .thenCompose(paused -> read(view, later, query, start));
  }
}
