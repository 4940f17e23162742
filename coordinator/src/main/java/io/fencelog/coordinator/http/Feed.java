package io.fencelog.coordinator.http;

import io.fencelog.client.Position;
import io.fencelog.client.internal.Threads;
import io.fencelog.client.internal.kafka.Tail;
import java.time.Duration;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One topic's subscribers, and the single Kafka consumer that fills their {@link Window}. The
 * consumer runs only while there are subscribers, and never waits for a slow one.
 *
 * @param <T> an event or a write
 */
final class Feed<T extends SpecificRecordBase> implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Feed.class);

  private final Source<T> source;
  private final long windowBytes;
  private final Set<Subscriber> subscribers = ConcurrentHashMap.newKeySet();
  private final ExecutorService thread =
      Executors.newSingleThreadExecutor(Threads.named("fencelog-http-feed"));
  private volatile @Nullable Window window;
  private @Nullable Future<?> reading;

  Feed(Source<T> source, long windowBytes) {
    this.windowBytes = windowBytes;
    this.source = source;
  }

  Source<T> source() {
    return source;
  }

  /** Null until the topic's end has been found. */
  @Nullable Window window() {
    return window;
  }

  void join(Subscriber subscriber) {
    subscribers.add(subscriber);
    if (thread.isShutdown()) {
      subscriber.end();
    }
    keepReading();
  }

  void leave(Subscriber subscriber) {
    subscribers.remove(subscriber);
  }

  void sweep() {
    subscribers.forEach(Subscriber::sweep);
    // Someone may have joined just as the reading stopped.
    keepReading();
  }

  private synchronized void keepReading() {
    if (!subscribers.isEmpty() && !thread.isShutdown() && (reading == null || reading.isDone())) {
      reading = thread.submit(this::read);
    }
  }

  private void read() {
    try {
      Position last = source.last();
      var latest = new Window(last, windowBytes);
      window = latest;
      subscribers.forEach(Subscriber::wake);
      try (Tail<T> tail = source.tail().apply(last)) {
        while (!subscribers.isEmpty()) {
          List<T> records = tail.poll(Duration.ofSeconds(5));
          records.forEach(record -> latest.add(source.frame(record)));
          subscribers.forEach(Subscriber::wake);
        }
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    } catch (RuntimeException e) {
      if (!thread.isShutdown()) {
        LOG.warn("Ending the streams of {}: {}", source.topic(), e.getMessage());
      }
      subscribers.forEach(Subscriber::end);
    } finally {
      window = null;
    }
  }

  @Override
  public synchronized void close() {
    thread.shutdownNow();
    subscribers.forEach(Subscriber::end);
  }
}
