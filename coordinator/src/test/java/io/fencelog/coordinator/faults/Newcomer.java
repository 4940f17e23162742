package io.fencelog.coordinator.faults;

import static io.fencelog.schemas.RuleVersion.V1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Code;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Request;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.schemas.WireSchema;
import java.time.Duration;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;

/** A bare Kafka client whose request schema has an id that the log has yet to bind. */
final class Newcomer implements AutoCloseable {
  private final Producer<byte[], byte[]> producer;
  private final Consumer<byte[], byte[]> consumer;
  private final ProducerRecord<byte[], byte[]> request;

  Newcomer(Cluster cluster, Registry registry) {
    int id = registry.register(WireSchema.REQUEST.at(V1).text());
    var inspect = new Request(List.of(Commands.parse("inspect newcomer")), "", false);
    request =
        new ProducerRecord<>(
            cluster.namespace().commands(),
            0,
            ("newcomer-" + id).getBytes(UTF_8),
            WireSchema.REQUEST.at(V1).codec().frame(id, inspect));
    producer = cluster.producer(Map.of("max.block.ms", 2_000));
    var settings = new HashMap<>(cluster.properties());
    settings.put("auto.offset.reset", "earliest");
    consumer =
        new KafkaConsumer<>(settings, new ByteArrayDeserializer(), new ByteArrayDeserializer());
    consumer.assign(List.of(new TopicPartition(cluster.namespace().replies(), 0)));
  }

  boolean isRefused() {
    return ask().filter(outcome -> outcome.getCode() == Code.UNKNOWN_SCHEMA).isPresent();
  }

  boolean isServed() {
    return ask().filter(outcome -> outcome.getCode() == null).isPresent();
  }

  /** Sends the request again, and returns the latest answer that comes within two seconds. */
  private Optional<Outcome> ask() {
    var unused = producer.send(request);
    Outcome latest = null;
    for (long end = System.nanoTime() + 2_000_000_000L; System.nanoTime() < end; ) {
      for (var record : consumer.poll(Duration.ofMillis(500))) {
        if (Arrays.equals(record.key(), request.key())) {
          latest = WireSchema.REPLY.unframeAnyVersion(record.value()).getOutcomes().get(0);
        }
      }
    }
    return Optional.ofNullable(latest);
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
    consumer.close();
  }
}
