package io.fencelog.coordinator.server.http;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.avro.Genesis;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.streams.StateView;
import io.fencelog.state.Progress;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * This instance's copy of the state, and the position that it had reached when a query began. The
 * copy has everything that was decided up to that position, and perhaps more, because the progress
 * row is the last row that each step writes and that a standby loads.
 */
public record StateAtPosition(StateQueries state, long position, long logTime, long appendTime) {
  /** Longer than a failover takes. */
  public static final long PATIENCE = SECONDS.toNanos(10);

  private static final long PAUSE_MS = 50;

  /** Null if the copy is still empty. */
  public static @Nullable StateAtPosition of(StateQueries state) {
    Progress at = state.progress();
    Genesis genesis = state.genesis();
    return at == null || genesis == null
        ? null
        : new StateAtPosition(
            state, genesis.getBase() + at.getOffset(), at.getLogTime(), at.getAppendTime());
  }

  /** Runs a query, or refuses with 503 if there is no copy to run it on. */
  public static <T> T read(StateView view, Function<StateAtPosition, T> query) {
    return attempt(view, query).orElseThrow(StateAtPosition::missing);
  }

  /**
   * Retries a query until its result is not null, without blocking a thread. A first miss is not an
   * error, because the copy is briefly unavailable whenever a coordinator joins or leaves, and a
   * standby's copy lags.
   */
  public static <T> CompletableFuture<T> await(
      StateView view, Executor executor, Function<StateAtPosition, @Nullable T> query) {
    Executor later = CompletableFuture.delayedExecutor(PAUSE_MS, MILLISECONDS, executor);
    return await(view, later, query, System.nanoTime());
  }

  private static <T> CompletableFuture<T> await(
      StateView view, Executor later, Function<StateAtPosition, @Nullable T> query, long start) {
    Optional<T> result = attempt(view, query);
    if (result.isPresent()) {
      return CompletableFuture.completedFuture(result.get());
    }
    if (System.nanoTime() - start > PATIENCE) {
      return CompletableFuture.failedFuture(missing());
    }
    return CompletableFuture.runAsync(() -> {}, later)
        .thenCompose(paused -> await(view, later, query, start));
  }

  private static <T> Optional<T> attempt(
      StateView view, Function<StateAtPosition, @Nullable T> query) {
    return view.<T>read(
        state -> {
          StateAtPosition copy = of(state);
          return copy == null ? null : query.apply(copy);
        });
  }

  private static Problem missing() {
    return Problem.unavailable(
        "this instance has no copy of the state just now: it is starting, or two others are the"
            + " active one and the standby");
  }
}
