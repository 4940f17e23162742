package io.fencelog.coordinator.streams;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Request;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.WireSchema;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Appends the coordinator's own records to the log. One that is lost or doubled does no harm. */
final class Ticks implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Ticks.class);

  private final Producer<byte[], byte[]> producer;
  private final String topic;

  Ticks(Cluster cluster) {
    topic = cluster.namespace().commands();
    producer =
        StreamsProperties.impatient(cluster)
            .producer(
                Map.of(
                    ProducerConfig.MAX_BLOCK_MS_CONFIG, 1_000,
                    ProducerConfig.REQUEST_TIMEOUT_MS_CONFIG, 3_000,
                    ProducerConfig.DELIVERY_TIMEOUT_MS_CONFIG, 3_000,
                    ProducerConfig.ENABLE_IDEMPOTENCE_CONFIG, false));
  }

  /** Appends a tick, which also binds any schemas given. */
  void append(int requestSchemaId, Map<Integer, String> schemas) {
    var tick = new Command();
    tick.setKind(CommandKind.TICK);
    byte[] value =
        WireSchema.REQUEST.codec().frame(requestSchemaId, new Request(List.of(tick), "", false));
    var record = new ProducerRecord<byte[], byte[]>(topic, 0, null, value);
    schemas.forEach(
        (id, text) ->
            record.headers().add(Protocol.SCHEMA_HEADER_PREFIX + id, text.getBytes(UTF_8)));
    try {
      var unused = producer.send(record);
    } catch (KafkaException e) {
      LOG.debug("Could not append a tick", e);
    }
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
  }
}
