package io.fencelog.coordinator.streams;

import io.fencelog.coordinator.log.Cluster;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.apache.kafka.clients.CommonClientConfigs;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.streams.StreamsConfig;

/** How Kafka Streams is set up: defaults, then the operator's properties, then what is fixed. */
final class StreamsProperties {
  /**
   * A broker that froze or lost power closes no connection, and a Kafka client looks for its
   * successor only after a timeout. Kafka's own 30 s would outlast a lease at the default TTL.
   */
  private static final Map<String, Object> TIMEOUTS =
      Map.of(
          CommonClientConfigs.REQUEST_TIMEOUT_MS_CONFIG, 5_000,
          CommonClientConfigs.SOCKET_CONNECTION_SETUP_TIMEOUT_MS_CONFIG, 5_000,
          CommonClientConfigs.SOCKET_CONNECTION_SETUP_TIMEOUT_MAX_MS_CONFIG, 5_000);

  private StreamsProperties() {}

  /** The cluster with short timeouts, except where the operator has chosen others. */
  static Cluster impatient(Cluster cluster) {
    var properties = new HashMap<>(TIMEOUTS);
    properties.putAll(cluster.properties());
    return new Cluster(properties, cluster.namespace());
  }

  static Properties of(Cluster cluster, Path stateDir) {
    var properties = new Properties();
    properties.put(StreamsConfig.NUM_STANDBY_REPLICAS_CONFIG, 1);
    properties.put(StreamsConfig.COMMIT_INTERVAL_MS_CONFIG, Commits.LONGEST_WAIT_MS);
    // The shortest session that a stock broker allows, and so most of the time a failover takes.
    properties.put(ConsumerConfig.SESSION_TIMEOUT_MS_CONFIG, 6_000);
    // A standby learns from its next heartbeat that it is needed.
    properties.put(ConsumerConfig.HEARTBEAT_INTERVAL_MS_CONFIG, 200);
    properties.put(ProducerConfig.BATCH_SIZE_CONFIG, 512 << 10);
    // A transaction's first batch may be put off while the last transaction ends. The broker would
    // then refuse each batch behind it, and log every one as an error.
    properties.put(ProducerConfig.MAX_IN_FLIGHT_REQUESTS_PER_CONNECTION, 1);
    properties.put(StreamsConfig.ENABLE_METRICS_PUSH_CONFIG, false);
    properties.put(StreamsConfig.LOG_SUMMARY_INTERVAL_MS_CONFIG, Long.MAX_VALUE);

    properties.putAll(impatient(cluster).properties());

    properties.put(StreamsConfig.APPLICATION_ID_CONFIG, cluster.applicationId());
    properties.put(StreamsConfig.STATE_DIR_CONFIG, stateDir.toString());
    properties.put(StreamsConfig.PROCESSING_GUARANTEE_CONFIG, StreamsConfig.EXACTLY_ONCE_V2);
    properties.put(StreamsConfig.NUM_STREAM_THREADS_CONFIG, 1);
    properties.put(StreamsConfig.TASK_ASSIGNOR_CLASS_CONFIG, StickyAssignor.class.getName());
    // With one partition there is no other to wait for, and asking costs time on every record.
    properties.put(StreamsConfig.MAX_TASK_IDLE_MS_CONFIG, StreamsConfig.MAX_TASK_IDLE_MS_DISABLED);
    // The streams protocol's shortest session is 45 s, and it makes its own consumer.
    properties.put(StreamsConfig.GROUP_PROTOCOL_CONFIG, "classic");
    // Skipping a record or an output would leave the state ahead of, or behind, the log.
    properties.remove(StreamsConfig.PROCESSING_EXCEPTION_HANDLER_CLASS_CONFIG);
    properties.remove(StreamsConfig.PRODUCTION_EXCEPTION_HANDLER_CLASS_CONFIG);
    properties.remove("default.production.exception.handler"); // Its old name still counts.
    properties.remove(StreamsConfig.DEFAULT_TIMESTAMP_EXTRACTOR_CLASS_CONFIG);
    return properties;
  }
}
