package io.fencelog.client.internal.http;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.client.FencelogException;
import io.fencelog.client.Position;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.RecordStream;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeoutException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A subscription over server-sent events. From the first poll on, a thread reads a little ahead. If
 * the caller is slow, the server drops the connection, and the thread resumes it later.
 *
 * @param <T> a write or an event
 */
final class HttpRecordStream<T> implements RecordStream<T> {
  /** How many records are read ahead. Each may hold a value of the largest size. */
  private static final int READ_AHEAD = 128;

  private final EventStream stream;
  private final Function<Map<String, Object>, T> decode;
  private final Function<T, Position> positionOf;
  private final List<T> ready = new ArrayList<>();
  private @Nullable RuntimeException failure;
  private Position position;
  private boolean reading;
  private boolean closed;

  HttpRecordStream(
      EventStream stream,
      Function<Map<String, Object>, T> decode,
      Function<T, Position> positionOf,
      Position after) {
    this.stream = stream;
    this.decode = decode;
    this.positionOf = positionOf;
    this.position = after;
  }

  /** The present end of the log, which is the first id of a stream that starts now. */
  static CompletableFuture<Position> endOfLog(HttpApi api, Duration timeout) {
    var position = new CompletableFuture<Position>();
    var stream = new EventStream(api, "events", Map.of(), null);
    var reader =
        new EventStream.Reader() {
          @Override
          public boolean opened(String id) {
            position.complete(Position.parse(id));
            return false;
          }

          @Override
          public boolean record(Map<String, Object> record) {
            return false;
          }
        };
    Server.inBackground(
        () -> {
          try {
            stream.follow(reader);
          } catch (InterruptedException | RuntimeException e) {
            position.completeExceptionally(e);
          }
        });
    return position
        .orTimeout(timeout.toNanos(), NANOSECONDS)
        .whenComplete((found, error) -> stream.close())
        .exceptionallyCompose(
            error ->
                CompletableFuture.failedFuture(
                    error.getCause() instanceof TimeoutException
                        ? new UnavailableException("no answer from " + api.servers.url())
                        : error));
  }

  @Override
  public synchronized List<T> poll(Duration timeout) throws InterruptedException {
    if (!reading && !closed) {
      reading = true;
      Server.inBackground(this::read);
    }
    long end = System.nanoTime() + timeout.toNanos();
    while (ready.isEmpty() && failure == null && !closed && end - System.nanoTime() > 0) {
      NANOSECONDS.timedWait(this, end - System.nanoTime());
    }
    if (closed) {
      return List.of();
    }
    if (ready.isEmpty() && failure != null) {
      throw new FencelogException("cannot read the stream: " + failure.getMessage(), failure);
    }
    List<T> records = List.copyOf(ready);
    if (!records.isEmpty()) {
      position = positionOf.apply(records.get(records.size() - 1));
      ready.clear();
      notifyAll();
    }
    return records;
  }

  @Override
  public synchronized Position position() {
    return position;
  }

  @Override
  public synchronized void close() {
    closed = true;
    stream.close();
    notifyAll();
  }

  private void read() {
    try {
      stream.follow(record -> add(decode.apply(record)));
    } catch (InterruptedException e) {
      fail(new FencelogException("its thread was interrupted", e));
    } catch (RuntimeException e) {
      fail(e);
    }
  }

  private synchronized boolean add(T record) throws InterruptedException {
    while (ready.size() >= READ_AHEAD && !closed) {
      wait();
    }
    ready.add(record);
    notifyAll();
    return !closed;
  }

  private synchronized void fail(RuntimeException e) {
    failure = e;
    notifyAll();
  }
}
