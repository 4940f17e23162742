package io.fencelog.coordinator.server.http.sse;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.client.FencelogException;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Threads;
import io.fencelog.client.internal.kafka.Tail;
import io.fencelog.coordinator.server.http.Problem;
import io.fencelog.coordinator.server.http.limits.Budget;
import io.fencelog.coordinator.server.http.limits.Limits;
import io.fencelog.coordinator.streams.StateView;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * Serves the subscribers that the shared {@link Window} cannot: those that are reading a snapshot,
 * and those whose position is older than the window. They take turns on a few threads, which bounds
 * the number of Kafka consumers. A subscriber that does not read loses its turn instead of keeping
 * the others waiting.
 */
final class Backlog implements AutoCloseable {
  private static final long TURN = SECONDS.toNanos(3);

  private final StateView view;
  private final Limits limits;
  private final ExecutorService threads;

  Backlog(StateView view, Limits limits) {
    this.view = view;
    this.limits = limits;
    threads =
        Executors.newFixedThreadPool(limits.backlogThreads, Threads.named("fencelog-http-backlog"));
  }

  /** Queues a subscriber for a turn. The future says whether the subscriber could be served. */
  CompletableFuture<Boolean> serve(Subscriber subscriber, Feed<?> feed) {
    return limits
        .backlogTurns
        .claim(subscriber.principal(), 1)
        .thenApplyAsync(
            turn -> {
              try {
                return takeTurn(subscriber, feed);
              } finally {
                turn.release();
              }
            },
            threads);
  }

  private boolean takeTurn(Subscriber subscriber, Feed<?> feed) {
    if (!hasRoom(subscriber) || subscriber.hasEnded()) {
      return false;
    }
    if (subscriber.point().row() == null) {
      catchUp(subscriber, feed);
      return true;
    }
    Chunk page =
        view.<Chunk>read(state -> Snapshot.page(state, subscriber.point(), subscriber.scope()))
            .orElse(null);
    if (page == null) {
      subscriber.missedCopy();
      return false;
    }
    var unused = send(subscriber, page);
    return true;
  }

  /**
   * Sends one large record from the window, and says whether it did. The record is charged to the
   * budget for unsent data, because a stalled reader would keep it in memory after the window has
   * dropped it.
   */
  CompletableFuture<Boolean> sendLarge(Subscriber subscriber, Chunk chunk) {
    return hasRoom(subscriber) ? send(subscriber, chunk) : CompletableFuture.completedFuture(false);
  }

  private boolean hasRoom(Subscriber subscriber) {
    return limits.unsent.hasRoom(subscriber.principal(), Chunk.MAX_BYTES);
  }

  private <T extends SpecificRecordBase> void catchUp(Subscriber subscriber, Feed<T> feed) {
    long start = System.nanoTime();
    try (Tail<T> tail = feed.topic().tail(subscriber.point().after())) {
      do {
        var chunk = new Chunk(subscriber.point());
        for (T record : tail.poll(Duration.ofMillis(500))) {
          if (subscriber.scope().contains(Feed.resource(record))) {
            byte[] event = feed.frame(record).event();
            if (!chunk.fits(event)) {
              if (!deliver(subscriber, chunk)) {
                return;
              }
              chunk = new Chunk(chunk.end());
            }
            chunk.add(event);
          }
          chunk.moveTo(new ResumePoint(feed.topic().positionOf(record), null));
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
      // Reconnecting would not help, as when the topic has been trimmed, so send the reader an
      // error.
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
    Budget.Claim unsent = limits.unsent.take(subscriber.principal(), chunk.size());
    return subscriber.send(chunk).whenComplete((sent, failure) -> unsent.release()).copy();
  }

  @Override
  public void close() {
    threads.shutdownNow();
  }
}
