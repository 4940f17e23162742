package io.fencelog.coordinator.tools.backup;

import static org.apache.kafka.common.KafkaFuture.completedFuture;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.tools.backup.BackupGroup.Mark;
import io.fencelog.schemas.Namespace;
import java.lang.reflect.Proxy;
import java.time.Instant;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.DescribeTopicsResult;
import org.apache.kafka.clients.admin.ListConsumerGroupOffsetsResult;
import org.apache.kafka.clients.admin.TopicDescription;
import org.apache.kafka.clients.admin.internals.CoordinatorKey;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.Test;

/** The offsets here are spelled as 0.2.0 commits them, which every later release must read. */
class BackupGroupTest {
  private static final Namespace NAMESPACE = Namespace.DEFAULT;
  private static final TopicPartition PROGRESS = new TopicPartition(NAMESPACE.commands(), 0);
  private static final TopicPartition OBJECTION = new TopicPartition(NAMESPACE.replies(), 0);
  private static final Uuid ID = new Uuid(1, 2);

  private final Map<TopicPartition, OffsetAndMetadata> offsets = new HashMap<>();
  private final BackupGroup group = new BackupGroup(new Cluster(Map.of(), NAMESPACE), admin());
  private Uuid topicId = ID;

  @Test
  void readsTheMarksOfThisLogOnly() {
    offsets.put(PROGRESS, new OffsetAndMetadata(7, ID + " 1000"));
    offsets.put(OBJECTION, new OffsetAndMetadata(0, new Uuid(3, 4) + " 2000"));

    assertThat(group.progress()).contains(new Mark(ID.toString(), 7, Instant.ofEpochMilli(1000)));
    assertThat(group.lastObjection()).isEmpty();
  }

  @Test
  void hearsAnObjectionAfterAnUpgradeHasGivenTheLogAnId() {
    topicId = Uuid.ZERO_UUID;
    offsets.put(PROGRESS, new OffsetAndMetadata(7, Uuid.ZERO_UUID + " 1000"));
    assertThat(group.progress()).isPresent();

    topicId = ID;
    offsets.put(OBJECTION, new OffsetAndMetadata(0, ID + " 2000"));

    assertThat(group.lastObjection()).contains(Instant.ofEpochMilli(2000));
  }

  /** A stand-in, because no broker that the tests can embed is old enough to lack topic ids. */
  private Admin admin() {
    return (Admin)
        Proxy.newProxyInstance(
            Admin.class.getClassLoader(),
            new Class<?>[] {Admin.class},
            (proxy, method, arguments) ->
                switch (method.getName()) {
                  case "describeTopics" -> description();
                  case "listConsumerGroupOffsets" -> offsets();
                  default -> throw new UnsupportedOperationException(method.getName());
                });
  }

  private DescribeTopicsResult description() {
    var log = new TopicDescription(PROGRESS.topic(), false, List.of(), Set.of(), topicId);
    return new DescribeTopicsResult(null, Map.of(log.name(), completedFuture(log))) {};
  }

  private ListConsumerGroupOffsetsResult offsets() throws ReflectiveOperationException {
    var constructor = ListConsumerGroupOffsetsResult.class.getDeclaredConstructor(Map.class);
    constructor.setAccessible(true);
    return constructor.newInstance(
        Map.of(CoordinatorKey.byGroupId(NAMESPACE + ".backup"), completedFuture(offsets)));
  }
}
