package io.fencelog.client.internal;

import io.fencelog.avro.Event;
import io.fencelog.avro.Write;
import io.fencelog.client.Position;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/** All that the public API needs of a transport, besides having commands decided. */
public interface ClientTransport extends Transport, AutoCloseable {
  /**
   * Waits until a coordinator has answered.
   *
   * @throws UnavailableException if none does in time
   * @throws FencelogException at once, for a fault that waiting will not mend
   */
  void awaitReady(Duration timeout) throws InterruptedException;

  /** Blocks while too many commands are queued, and returns whether there is room now. */
  boolean awaitRoom(Duration timeout) throws InterruptedException;

  /** Waits until every command has its answer, and says whether they have. */
  boolean awaitAnswers(Duration timeout) throws InterruptedException;

  /** Finds a position after all that was acknowledged so far, and before all to come. */
  CompletableFuture<Position> position(Call call);

  /**
   * Reads the accepted writes after a position.
   *
   * @param prefix a hint: the transport may leave out resources whose names do not start with it
   */
  RecordStream<Write> writes(Position after, String prefix);

  /** As {@link #writes}, for events. */
  RecordStream<Event> events(Position after, String prefix);

  /** Fails whatever is unanswered, and does not wait for it. */
  @Override
  void close();
}
