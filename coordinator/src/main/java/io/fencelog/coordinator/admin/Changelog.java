package io.fencelog.coordinator.admin;

import io.fencelog.coordinator.log.Cluster;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;

/**
 * The topic that holds the coordinator's state. It commits with the outputs, so it is as durable.
 */
public final class Changelog {
  private Changelog() {}

  static TopicPlan plan(Cluster cluster, int replicas) {
    TopicPlan writes =
        TopicPlan.of(cluster.namespace(), replicas).stream()
            .filter(plan -> plan.name().equals(cluster.namespace().writes()))
            .findFirst()
            .orElseThrow();
    return new TopicPlan(
        cluster.changelog(), 1, Map.of("cleanup.policy", "compact"), writes.preferred());
  }

  /** Creates it, unless another coordinator is quicker. */
  public static TopicDescription create(Cluster cluster, Admin admin, int replicas) {
    var topics = new Topics(cluster, admin);
    topics.create(plan(cluster, replicas), replicas);
    return topics.awaitKnown(cluster.changelog());
  }
}
