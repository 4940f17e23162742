package io.fencelog.client.internal;

import io.fencelog.client.Position;
import java.time.Duration;
import java.util.List;

/**
 * A namespace's writes or events after some position: each once, in log order. One thread polls;
 * any thread may close.
 *
 * @param <T> a write or an event
 */
public interface RecordStream<T> extends AutoCloseable {
  /** The next records. Empty if none came in time, or once closed. */
  List<T> poll(Duration timeout) throws InterruptedException;

  /** The position of the last record returned, or the starting position if there is none yet. */
  Position position();

  @Override
  void close();
}
