package io.fencelog.coordinator.testing;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.log.Cluster;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.config.ConfigResource;

/** What an operator does to a topic. Each call returns once the broker shows the change. */
public record TopicAdmin(Cluster cluster) {
  public void set(String topic, String name, String value) {
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    var change = new AlterConfigOp(new ConfigEntry(name, value), AlterConfigOp.OpType.SET);
    try (var admin = cluster.admin()) {
      cluster.await(admin.incrementalAlterConfigs(Map.of(resource, List.of(change))).all());
      await()
          .atMost(1, MINUTES)
          .until(
              () -> cluster.await(admin.describeConfigs(List.of(resource)).all()).get(resource),
              config -> value.equals(config.get(name).value()));
    }
  }

  public void delete(String topic) {
    try (var admin = cluster.admin()) {
      cluster.await(admin.deleteTopics(List.of(topic)).all());
      await().atMost(1, MINUTES).until(() -> cluster.describe(admin, topic).isEmpty());
    }
  }

  /** Removes every record, as retention would. */
  public void empty(String topic) {
    try (var admin = cluster.admin()) {
      var all = RecordsToDelete.beforeOffset(cluster.endOffset(admin, topic));
      cluster.await(admin.deleteRecords(Map.of(new TopicPartition(topic, 0), all)).all());
    }
  }
}
