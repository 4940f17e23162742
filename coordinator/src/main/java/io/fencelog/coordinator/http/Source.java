package io.fencelog.coordinator.http;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Event;
import io.fencelog.avro.Write;
import io.fencelog.client.Position;
import io.fencelog.client.internal.kafka.KafkaTransport;
import io.fencelog.client.internal.kafka.Tail;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.schemas.WireSchema;
import java.util.function.Function;
import org.apache.avro.specific.SpecificRecordBase;

/**
 * A topic that is served as a stream.
 *
 * @param <T> an event or a write
 * @param tail opens a Kafka consumer, which reads on from after a position
 */
record Source<T extends SpecificRecordBase>(
    Cluster cluster,
    String topic,
    WireSchema<T> schema,
    Function<Position, Tail<T>> tail,
    Function<T, Position> position) {

  static Source<Event> events(Cluster cluster, KafkaTransport transport) {
    return new Source<>(
        cluster, cluster.namespace().events(), WireSchema.EVENT, transport::events, Position::of);
  }

  static Source<Write> writes(Cluster cluster, KafkaTransport transport) {
    return new Source<>(
        cluster, cluster.namespace().writes(), WireSchema.WRITE, transport::writes, Position::of);
  }

  /** The position of the last committed record, or the start if there is none. */
  Position last() {
    try (var reader = new TopicReader(cluster, topic)) {
      var last = reader.lastBefore(reader.end());
      return last == null ? Position.START : position.apply(schema.codec().unframe(last.value()));
    }
  }

  String resource(T record) {
    return requireNonNullElse((String) record.get("resource"), "");
  }

  Window.Frame frame(T record) {
    Position at = position.apply(record);
    return new Window.Frame(at, resource(record), new ResumePoint(at, null).event(Json.of(record)));
  }
}
