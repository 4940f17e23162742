package io.fencelog.client;

import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.RecordStream;
import java.time.Duration;
import java.util.List;
import java.util.Set;

/**
 * A namespace's accepted writes, or its events: each once, in log order. They arrive when the
 * coordinator commits, which is a moment after the command was answered.
 *
 * <p>One thread polls; any thread may close.
 *
 * @param <T> {@link io.fencelog.avro.Write} or {@link io.fencelog.avro.Event}
 */
public final class Subscription<T> implements AutoCloseable {
  private final RecordStream<T> tail;
  private final Set<Subscription<?>> open;
  private volatile boolean closed;

  Subscription(RecordStream<T> tail, Set<Subscription<?>> open) {
    this.tail = tail;
    this.open = open;
    open.add(this);
  }

  /**
   * Waits for the next records. Returns none if the timeout passes, or if it is closed meanwhile.
   *
   * @throws FencelogException if the topic cannot be read, or no longer reaches back far enough
   * @throws IllegalStateException if it was closed before
   */
  public List<T> poll(Duration timeout) throws InterruptedException {
    if (closed) {
      throw new IllegalStateException("the subscription is closed");
    }
    return tail.poll(Duration.ofMillis(Commands.millis("the timeout", timeout)));
  }

  /**
   * The position from which to resume, once every record that {@link #poll} has returned is
   * processed.
   */
  public Position position() {
    return tail.position();
  }

  @Override
  public void close() {
    closed = true;
    open.remove(this);
    tail.close();
  }
}
