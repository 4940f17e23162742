package io.fencelog.coordinator.dev.swarm;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.schemas.Namespace;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.common.TopicPartition;

/**
 * Keeps the swarm's state and topics from growing. Each round purges the tasks that had ended by
 * the round before, and deletes the records that the topics had by then. A real log is only ever
 * trimmed behind a backup, but this one is thrown away when the demo stops.
 */
final class Cleaner {
  private static final Duration PERIOD = Duration.ofMinutes(10);

  private final Cluster cluster;
  private final List<String> queues;
  private final Map<TopicPartition, RecordsToDelete> lastEnds = new HashMap<>();
  private long lastRoundAt;

  Cleaner(Cluster cluster, List<String> queues) {
    this.cluster = cluster;
    this.queues = queues;
  }

  void keepCleaning(Agent agent) throws InterruptedException {
    while (true) {
      Thread.sleep(PERIOD.toMillis());
      clean(agent);
    }
  }

  void clean(Agent agent) throws InterruptedException {
    Namespace namespace = cluster.namespace();
    try (Admin admin = cluster.admin()) {
      if (!lastEnds.isEmpty()) {
        for (String queue : queues) {
          purge(agent, queue);
        }
        cluster.await(admin.deleteRecords(lastEnds).all());
      }
      for (String topic : List.of(namespace.commands(), namespace.writes(), namespace.events())) {
        long end = cluster.endOffset(admin, topic);
        lastEnds.put(new TopicPartition(topic, 0), RecordsToDelete.beforeOffset(end));
      }
    }
    lastRoundAt = System.currentTimeMillis();
  }

  private void purge(Agent agent, String queue) throws InterruptedException {
    var fields = new HashMap<String, Object>();
    fields.put("prefix", queue + '/');
    fields.put("finishedBefore", lastRoundAt);
    while (agent.post("purge", fields).orThrow().get("next") instanceof String next) {
      fields.put("after", next);
    }
  }
}
