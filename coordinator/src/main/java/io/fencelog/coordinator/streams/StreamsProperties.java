package io.fencelog.coordinator.streams;

import io.fencelog.coordinator.failover.StickyAssignor;
import io.fencelog.coordinator.failover.TransactionAborter;
import io.fencelog.coordinator.log.Cluster;
import java.nio.file.Path;
import java.util.Properties;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.streams.StreamsConfig;

/** How Kafka Streams is set up: defaults, then the operator's properties, then what is fixed. */
final class StreamsProperties {
  private StreamsProperties() {}

  static Properties of(Cluster cluster, Path stateDir) {
    var properties = new Properties();
    properties.put(StreamsConfig.NUM_STANDBY_REPLICAS_CONFIG, 1);
    properties.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, CommitPolicy.LONGEST_WAIT_MS);
    // The shortest session that a stock broker allows, for when no standby can remove a dead
    // member.
    properties.put(ConsumerConfig.SESSION_TIMEOUT_MS_CONFIG, 6_000);
    properties.put(
        ProducerConfig.TRANSACTION_TIMEOUT_CONFIG,
        (int) TransactionAborter.TRANSACTION_TIMEOUT.toMillis());

    properties.put(ProducerConfig.BATCH_SIZE_CONFIG, 512 << 10);
    // The broker may defer a transaction's first batch while the previous transaction ends. It
    // would then refuse every other batch in flight, and log each one as an error.
    properties.put(ProducerConfig.MAX_IN_FLIGHT_REQUESTS_PER_CONNECTION, 1);
    properties.put(StreamsConfig.ENABLE_METRICS_PUSH_CONFIG, false);
    properties.put(StreamsConfig.LOG_SUMMARY_INTERVAL_MS_CONFIG, Long.MAX_VALUE);

    properties.putAll(cluster.withShortTimeouts().properties());

    // A rebalance waits for every member, which learns of it from its next heartbeat.
    properties.put(
        StreamsConfig.mainConsumerPrefix(ConsumerConfig.HEARTBEAT_INTERVAL_MS_CONFIG), 200);
    properties.put(StreamsConfig.APPLICATION_ID_CONFIG, cluster.applicationId());
    properties.put(StreamsConfig.STATE_DIR_CONFIG, stateDir.toString());
    properties.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
    properties.put(StreamsConfig.NUM_STREAM_THREADS_CONFIG, 1);
    properties.put(StreamsConfig.TASK_ASSIGNOR_CLASS_CONFIG, StickyAssignor.class.getName());
    // With one partition there is no other input to wait for, and checking slows every record.
    properties.put(StreamsConfig.MAX_TASK_IDLE_MS_CONFIG, StreamsConfig.MAX_TASK_IDLE_MS_DISABLED);
    // The streams group protocol has a minimum session of 45 s, and bypasses our log consumer.
    properties.put(StreamsConfig.GROUP_PROTOCOL_CONFIG, "classic");
    // Skipping a record or an output would leave the state ahead of, or behind, the log.
    properties.remove(StreamsConfig.PROCESSING_EXCEPTION_HANDLER_CLASS_CONFIG);
    properties.remove(StreamsConfig.PRODUCTION_EXCEPTION_HANDLER_CLASS_CONFIG);
    properties.remove("default.production.exception.handler"); // The old name still works.
    properties.remove(StreamsConfig.DEFAULT_TIMESTAMP_EXTRACTOR_CLASS_CONFIG);
    return properties;
  }
}
