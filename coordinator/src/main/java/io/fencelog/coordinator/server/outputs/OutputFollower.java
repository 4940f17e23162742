package io.fencelog.coordinator.server.outputs;

import io.fencelog.client.Position;
import io.fencelog.client.internal.Threads;
import io.fencelog.client.internal.kafka.Tail;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps a cache current from an output topic. The cache is loaded on first use, and dropped when it
 * has not been asked for in a while, so a stream or a dashboard that is not open costs nothing.
 *
 * <p>Each follower has a thread and a Kafka consumer of its own. Loading one cache can take
 * seconds, and must not hold up the live streams.
 *
 * @param <T> a write or an event
 * @param <C> the cache
 */
public final class OutputFollower<T, C> implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(OutputFollower.class);
  private static final Duration POLL = Duration.ofSeconds(1);

  /** How one kind of cache is made from a topic. It is called only on the follower's thread. */
  public interface Projection<T, C> {
    /** Builds the cache, and moves the tail to where the cache needs its next record from. */
    C load(Tail<T> tail) throws InterruptedException;

    void apply(C cache, List<T> records);

    /** Called when the cache has been dropped, or could not be loaded, because of an error. */
    default void failed() {}
  }

  private final String name;
  private final OutputTopic<T> topic;
  private final Duration linger;
  private final Projection<T, C> projection;
  private final ExecutorService thread;
  private volatile @Nullable CompletableFuture<C> cache;
  private volatile long askedAtNanos;

  /** Whether the last attempt failed. Only the follower's thread uses this. */
  private boolean failing;

  /**
   * Starts nothing until the cache is asked for.
   *
   * @param name names the cache in warnings and in the thread's name
   * @param linger how long the cache is kept after the last {@link #get}
   */
  public OutputFollower(
      String name, OutputTopic<T> topic, Duration linger, Projection<T, C> projection) {
    this.name = name;
    this.topic = topic;
    this.linger = linger;
    this.projection = projection;
    thread = Executors.newSingleThreadExecutor(Threads.named("fencelog-follower-" + name));
  }

  /** Completes once the cache is loaded. After a failure, the next call starts afresh. */
  public synchronized CompletableFuture<C> get() {
    askedAtNanos = System.nanoTime();
    if (thread.isShutdown()) {
      return CompletableFuture.failedFuture(new IllegalStateException("the server is stopping"));
    }
    CompletableFuture<C> current = cache;
    if (current != null) {
      return current.copy();
    }
    var loading = new CompletableFuture<C>();
    cache = loading;
    thread.execute(() -> follow(loading));
    return loading.copy();
  }

  /** The cache, or null if it is not loaded. This neither starts the follower nor keeps it on. */
  public @Nullable C ifLoaded() {
    CompletableFuture<C> current = cache;
    return current == null ? null : current.exceptionally(failure -> null).getNow(null);
  }

  private void follow(CompletableFuture<C> loading) {
    try (Tail<T> tail = topic.tail(Position.START)) {
      C loaded = projection.load(tail);
      loading.complete(loaded);
      failing = false;
      while (keepOrDrop()) {
        List<T> records = tail.poll(POLL);
        if (!records.isEmpty()) {
          projection.apply(loaded, records);
        }
      }
    } catch (InterruptedException | RuntimeException e) {
      if (!thread.isShutdown() && !failing) {
        LOG.warn("Cannot keep the {} current: {}", name, e.getMessage());
      }
      failing = true;
      cache = null;
      loading.completeExceptionally(e);
      projection.failed();
    }
  }

  /** Drops the cache if it is no longer wanted, and says whether it was kept. */
  private synchronized boolean keepOrDrop() {
    if (thread.isShutdown() || System.nanoTime() - askedAtNanos > linger.toNanos()) {
      cache = null;
    }
    return cache != null;
  }

  @Override
  public synchronized void close() {
    thread.shutdownNow();
  }
}
