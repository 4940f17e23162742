package io.fencelog.coordinator.tools.admin;

import io.fencelog.coordinator.log.Cluster;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.TopicDescription;

/** The topic that holds the coordinator's state. */
public final class Changelog {
  private Changelog() {}

  /** Creates the topic, unless another coordinator has just done so. */
  public static TopicDescription create(Cluster cluster, Admin admin, int replicas) {
    var topics = new Topics(cluster, admin);
    topics.create(TopicPlan.changelog(cluster, replicas), replicas);
    return topics.awaitKnown(cluster.changelog());
  }
}
