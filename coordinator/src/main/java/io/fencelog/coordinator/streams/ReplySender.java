package io.fencelog.coordinator.streams;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.rules.Decision.Delivery;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.SchemaHeaders;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.TimeoutException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Sends replies at once, outside the transaction. Sending never blocks the processor: what does not
 * fit the producer's buffer is dropped, and the client's retry gets the same answer.
 */
final class ReplySender implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ReplySender.class);
  private static final long WARNING_INTERVAL_NANOS = Duration.ofSeconds(30).toNanos();

  private final Producer<byte[], byte[]> producer;
  private final String topic;
  private final Runnable onDrop;
  private final AtomicLong nextWarning = new AtomicLong(System.nanoTime());

  ReplySender(Cluster cluster, Runnable onDrop) {
    this.onDrop = onDrop;
    topic = cluster.namespace().replies();
    producer = producer(cluster);
  }

  /** A producer for the replies topic, whose sends never block. */
  static Producer<byte[], byte[]> producer(Cluster cluster) {
    var producer =
        cluster
            .withShortTimeouts()
            .producer(
                Map.of(
                    ProducerConfig.MAX_BLOCK_MS_CONFIG,
                    0,
                    ProducerConfig.ACKS_CONFIG,
                    "1",
                    ProducerConfig.ENABLE_IDEMPOTENCE_CONFIG,
                    false,
                    // If the topic's metadata expired while idle, the next reply would be dropped.
                    ProducerConfig.METADATA_MAX_IDLE_CONFIG,
                    Duration.ofDays(3_650).toMillis()));
    try {
      producer.partitionsFor(cluster.namespace().replies());
    } catch (TimeoutException expected) {
      // The call has requested the metadata, which arrives long before the first command.
    }
    return producer;
  }

  void send(Delivery delivery, byte[] value, int ruleVersion, long timestamp) {
    try {
      int asked = delivery.address().getPartition();
      int known = producer.partitionsFor(topic).size();
      var unused =
          producer.send(
              record(delivery, value, ruleVersion, asked % known, timestamp),
              (sent, failure) -> warn(failure));
      if (asked >= known) {
        // The topic may have gained partitions. This send fails at once, but makes the producer
        // refresh its metadata.
        var unusedProbe = producer.send(record(delivery, value, ruleVersion, asked, timestamp));
      }
    } catch (KafkaException e) {
      warn(e);
    }
  }

  private ProducerRecord<byte[], byte[]> record(
      Delivery delivery, byte[] value, int ruleVersion, int partition, long timestamp) {

    var record =
        new ProducerRecord<>(
            topic, partition, timestamp, delivery.address().getKey().array(), value);
    SchemaHeaders.add(record, delivery.schemas());
    if (ruleVersion > 1) {
      record
          .headers()
          .add(Protocol.RULE_VERSION_HEADER, Integer.toString(ruleVersion).getBytes(UTF_8));
    }
    return record;
  }

  private void warn(@Nullable Exception failure) {
    if (failure == null) {
      return;
    }
    onDrop.run();
    long next = nextWarning.get();
    if (System.nanoTime() - next >= 0
        && nextWarning.compareAndSet(next, System.nanoTime() + WARNING_INTERVAL_NANOS)) {
      LOG.warn("Dropping replies, so clients will retry: {}", failure.getMessage());
    }
  }

  @Override
  public void close() {
    producer.close(Duration.ofSeconds(1));
  }
}
