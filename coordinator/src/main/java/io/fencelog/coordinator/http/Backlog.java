package io.fencelog.coordinator.http;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.client.FencelogException;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Threads;
import io.fencelog.client.internal.kafka.Tail;
import io.fencelog.coordinator.streams.StateView;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * Serves the subscribers that the shared {@link Window} cannot: those in a snapshot, and those that
 * start or fall too far back. They take turns on a few threads, so at most that many have a Kafka
 * consumer, and one that does not read loses its turn instead of keeping the others waiting.
 */
final class Backlog implements AutoCloseable {
  private static final int THREADS = 4;
  private static final long TURN = SECONDS.toNanos(3);

  /** How much may have been read for subscribers that have yet to take it. */
  private static final long MAX_UNSENT_BYTES = 48 << 20;

  private final StateView view;
  private final AtomicLong unsent = new AtomicLong();
  private final ThreadPoolExecutor threads =
      new ThreadPoolExecutor(
          THREADS,
          THREADS,
          0,
          SECONDS,
          new LinkedBlockingQueue<>(),
          Threads.named("fencelog-http-backlog"));

  Backlog(StateView view) {
    this.view = view;
  }

  /** Gives a subscriber a turn, and says afterwards whether it could be served. */
  CompletableFuture<Boolean> serve(Subscriber subscriber, Feed<?> feed) {
    return CompletableFuture.supplyAsync(
        () -> {
          if (unsent.get() > MAX_UNSENT_BYTES || subscriber.hasEnded()) {
            return false;
          }
          if (subscriber.point().row() == null) {
            catchUp(subscriber, feed);
          } else {
            Chunk page =
                view.<Chunk>read(
                        state -> Snapshot.page(state, subscriber.point(), subscriber.scope()))
                    .orElse(null);
            if (page == null) {
              subscriber.missedCopy();
              return false;
            }
            var unused = send(subscriber, page);
          }
          return true;
        },
        threads);
  }

  private <T extends SpecificRecordBase> void catchUp(Subscriber subscriber, Feed<T> feed) {
    Source<T> source = feed.source();
    long start = System.nanoTime();
    try (Tail<T> tail = source.tail().apply(subscriber.point().after())) {
      do {
        var chunk = new Chunk(subscriber.point());
        for (T record : tail.poll(Duration.ofMillis(500))) {
          if (subscriber.scope().contains(source.resource(record))) {
            byte[] event = source.frame(record).event();
            if (!chunk.fits(event)) {
              if (!deliver(subscriber, chunk)) {
                return;
              }
              chunk = new Chunk(chunk.end());
            }
            chunk.add(event);
          }
          chunk.moveTo(new ResumePoint(source.position().apply(record), null));
        }
        if (!deliver(subscriber, chunk)) {
          return;
        }
      } while (isBehind(subscriber, feed.window()) && System.nanoTime() - start < TURN);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      subscriber.end();
    } catch (UnavailableException e) {
      subscriber.end();
    } catch (FencelogException e) {
      // Coming back would not help, as when the topic has been trimmed, so the reader is told.
      subscriber.fail(Problem.unavailable(String.valueOf(e.getMessage())));
    }
  }

  private static boolean isBehind(Subscriber subscriber, @Nullable Window window) {
    return window != null && !window.covers(subscriber.point().after());
  }

  /** Sends a chunk, and says whether it was taken promptly. */
  private boolean deliver(Subscriber subscriber, Chunk chunk) {
    return send(subscriber, chunk).completeOnTimeout(false, 1, SECONDS).join();
  }

  private CompletableFuture<Boolean> send(Subscriber subscriber, Chunk chunk) {
    unsent.addAndGet(chunk.size());
    return subscriber
        .send(chunk)
        .whenComplete((sent, failure) -> unsent.addAndGet(-chunk.size()))
        .copy();
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }
}
