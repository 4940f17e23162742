package io.fencelog.coordinator.dashboard;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.client.internal.Threads;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * A value that is built on first use, kept current by its own thread, and dropped when it has not
 * been used for a while. So a dashboard that is not open costs nothing.
 *
 * @param <T> the type of the value
 */
final class OnDemand<T> implements AutoCloseable {
  /** How long an upkeep may wait before it asks again whether it is wanted. */
  static final Duration POLL = Duration.ofMillis(250);

  private static final Logger LOG = LoggerFactory.getLogger(OnDemand.class);

  /** Builds the thing, hands it over, and then keeps it current for as long as it is wanted. */
  interface Upkeep<T> {
    void run(Consumer<T> built, BooleanSupplier wanted) throws InterruptedException;
  }

  private final String name;
  private final Duration linger;
  private final Upkeep<T> upkeep;
  private final ExecutorService thread;
  private @Nullable CompletableFuture<T> current;
  private long askedAtNanos;

  /** Whether the current failure has been logged. Only the upkeep's thread uses this. */
  private boolean failing;

  OnDemand(String name, Duration linger, Upkeep<T> upkeep) {
    this.name = name;
    this.linger = linger;
    this.upkeep = upkeep;
    thread = Executors.newSingleThreadExecutor(Threads.named("fencelog-dashboard-" + name));
  }

  /** Completes once it is built. After a failure, the next call starts afresh. */
  synchronized CompletableFuture<T> get() {
    askedAtNanos = System.nanoTime();
    if (thread.isShutdown()) {
      return CompletableFuture.failedFuture(new IllegalStateException("the server is stopping"));
    }
    if (current == null) {
      var fresh = new CompletableFuture<T>();
      thread.execute(() -> keep(fresh));
      current = fresh;
    }
    return current.copy();
  }

  /** Starts building the value, for a request that is likely to come. */
  void prepare() {
    var unused = get();
  }

  synchronized boolean isBuilt() {
    return current != null && current.isDone();
  }

  private void keep(CompletableFuture<T> built) {
    try {
      upkeep.run(built::complete, this::wanted);
      failing = false;
      drop();
    } catch (InterruptedException | RuntimeException e) {
      if (!thread.isShutdown() && (built.isDone() || !failing)) {
        LOG.warn("The dashboard cannot follow the {}: {}", name, e.getMessage());
      }
      failing = true;
      drop();
      built.completeExceptionally(e);
    }
  }

  private synchronized boolean wanted() {
    return !thread.isShutdown() && System.nanoTime() - askedAtNanos < linger.toNanos();
  }

  private synchronized void drop() {
    current = null;
  }

  /** Stops the thread without interrupting it, since an interrupted Kafka consumer cannot close. */
  @Override
  public void close() {
    thread.shutdown();
    try {
      thread.awaitTermination(4 * POLL.toMillis(), MILLISECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
