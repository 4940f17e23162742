package io.fencelog.coordinator.server.outputs;

import io.fencelog.avro.Event;
import io.fencelog.avro.Write;
import io.fencelog.client.FencelogException;
import io.fencelog.client.Position;
import io.fencelog.client.internal.kafka.KafkaTransport;
import io.fencelog.client.internal.kafka.Tail;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Function;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The writes topic or the events topic, as the server reads it. Records from other producers are
 * skipped, because one of them would otherwise stop every stream and the dashboard for good.
 *
 * @param <T> a write or an event
 */
public final class OutputTopic<T> {
  private static final Logger LOG = LoggerFactory.getLogger(OutputTopic.class);

  private final Function<Position, Tail<T>> tails;
  private final Function<T, Position> positions;
  private final AtomicBoolean warned = new AtomicBoolean();

  private OutputTopic(Function<Position, Tail<T>> tails, Function<T, Position> positions) {
    this.tails = tails;
    this.positions = positions;
  }

  public static OutputTopic<Event> events(KafkaTransport transport) {
    return new OutputTopic<>(transport::events, Position::of);
  }

  public static OutputTopic<Write> writes(KafkaTransport transport) {
    return new OutputTopic<>(transport::writes, Position::of);
  }

  /** Opens a Kafka consumer, which reads the records after a position. */
  public Tail<T> tail(Position after) {
    return tails.apply(after).skippingForeignRecords(this::warnOnce);
  }

  public Position positionOf(T record) {
    return positions.apply(record);
  }

  private void warnOnce(FencelogException foreign) {
    if (!warned.getAndSet(true)) {
      LOG.warn(
          "Skipping another producer's records, and reporting only this one: {}. Let only the"
              + " coordinators write to this topic",
          foreign.getMessage());
    }
  }
}
