package io.fencelog.coordinator.streams;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Request;
import io.fencelog.avro.Settings;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.schemas.SchemaHeaders;
import io.fencelog.schemas.WireSchema;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicBoolean;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.RetriableException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Appends the coordinator's own records to the log. A lost or duplicated one does no harm. */
final class TickSender implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(TickSender.class);

  private final Producer<byte[], byte[]> producer;
  private final String topic;
  private final AtomicBoolean failing = new AtomicBoolean();

  TickSender(Cluster cluster) {
    topic = cluster.namespace().commands();
    producer =
        cluster
            .withShortTimeouts()
            .producer(
                Map.of(
                    ProducerConfig.MAX_BLOCK_MS_CONFIG, 1_000,
                    ProducerConfig.REQUEST_TIMEOUT_MS_CONFIG, 3_000,
                    ProducerConfig.DELIVERY_TIMEOUT_MS_CONFIG, 3_000,
                    ProducerConfig.ENABLE_IDEMPOTENCE_CONFIG, false));
  }

  /** Appends a tick, which also binds any schemas given. */
  void append(Settings settings, Map<Integer, String> schemas) {
    var tick = new Command();
    tick.setKind(CommandKind.TICK);
    byte[] value = WireSchema.REQUEST.frame(settings, new Request(List.of(tick), "", false));
    var record = new ProducerRecord<byte[], byte[]>(topic, 0, null, value);
    SchemaHeaders.add(record, schemas);
    try {
      var unused = producer.send(record, (sent, failure) -> report(failure));
    } catch (KafkaException e) {
      report(e);
    }
  }

  /** Logs a permanent failure, such as a missing ACL, once. Outages are reported elsewhere. */
  private void report(@Nullable Exception failure) {
    if (failure == null) {
      failing.set(false);
    } else if (failure instanceof ApiException
        && !(failure instanceof RetriableException)
        && !failing.getAndSet(true)) {
      LOG.error(
          "Cannot append to {}, so idle leases will not expire: {}", topic, failure.getMessage());
    }
  }

  @Override
  public void close() {
    producer.close(Duration.ZERO);
  }
}
