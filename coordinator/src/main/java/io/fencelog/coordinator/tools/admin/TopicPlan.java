package io.fencelog.coordinator.tools.admin;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.schemas.Namespace;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import org.apache.kafka.clients.admin.NewTopic;

/**
 * How one of a namespace's topics should be set up.
 *
 * @param required the settings without which a guarantee breaks in normal operation
 * @param preferred the settings that a managed Kafka service may not let its users set
 */
record TopicPlan(
    String name, int partitions, Map<String, String> required, Map<String, String> preferred) {
  /** The fewest replicas with which one broker can be down while two still have each record. */
  static final int SAFE_REPLICAS = 3;

  private static final int REPLY_PARTITIONS = 16;

  /** Kafka's own default, by which the rules size their records. A cluster may have a lower one. */
  private static final String MAX_MESSAGE_BYTES = "1048588";

  /** The plans, with the commands topic last, so that no coordinator starts on half a namespace. */
  static List<TopicPlan> of(Namespace namespace, int replicas) {
    var uncompacted = Map.of("cleanup.policy", "delete");
    var kept = Map.of("retention.ms", "-1", "retention.bytes", "-1");
    var durable = durable(replicas);
    var fleeting =
        Map.of(
            "retention.ms", String.valueOf(Duration.ofHours(1).toMillis()),
            // Retention removes only closed segments.
            "segment.ms", String.valueOf(Duration.ofMinutes(10).toMillis()),
            // A client retries if its reply is lost, so replies need no fsync.
            "flush.messages", String.valueOf(Long.MAX_VALUE),
            "max.message.bytes", MAX_MESSAGE_BYTES);
    return List.of(
        new TopicPlan(namespace.replies(), REPLY_PARTITIONS, uncompacted, fleeting),
        new TopicPlan(namespace.writes(), 1, uncompacted, both(kept, durable)),
        new TopicPlan(namespace.events(), 1, uncompacted, both(kept, durable)),
        new TopicPlan(
            namespace.commands(),
            1,
            both(both(uncompacted, kept), Map.of("message.timestamp.type", "LogAppendTime")),
            both(durable, Map.of("flush.messages", "1"))));
  }

  /** The topic of the coordinator's state. It commits with the outputs, so it is as durable. */
  static TopicPlan changelog(Cluster cluster, int replicas) {
    return new TopicPlan(
        cluster.changelog(), 1, Map.of("cleanup.policy", "compact"), durable(replicas));
  }

  private static Map<String, String> durable(int replicas) {
    return Map.of(
        "min.insync.replicas",
        String.valueOf(replicas / 2 + replicas % 2),
        "unclean.leader.election.enable",
        "false",
        "max.message.bytes",
        MAX_MESSAGE_BYTES);
  }

  /** All of the settings, in the order of their names. */
  Map<String, String> settings() {
    return new TreeMap<>(both(preferred, required));
  }

  /** This topic with its required settings and {@code extra}. */
  NewTopic newTopic(int replicas, Map<String, String> extra) {
    return new NewTopic(name, partitions, (short) replicas).configs(both(required, extra));
  }

  private static Map<String, String> both(Map<String, String> first, Map<String, String> second) {
    var all = new HashMap<>(first);
    all.putAll(second);
    return all;
  }
}
