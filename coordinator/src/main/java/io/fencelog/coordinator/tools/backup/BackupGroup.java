package io.fencelog.coordinator.tools.backup;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.TopicIds;
import java.time.Instant;
import java.util.Map;
import java.util.Optional;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.common.KafkaFuture;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.errors.GroupAuthorizationException;
import org.jspecify.annotations.Nullable;

/**
 * What the instances tell each other about the backup. They cannot use the folder for that, since
 * the question is whether they all see the same one. So they use the offsets of a consumer group
 * that has no members.
 */
final class BackupGroup {
  /** The backup held this log up to this offset, which was all that Kafka had at this time. */
  record Mark(String topicId, long end, Instant time) {}

  /** An offset's metadata. The log's id keeps a restored namespace from believing the old one's. */
  private static final Pattern METADATA = Pattern.compile("(\\S+) ([0-9]{1,15})");

  private final Cluster cluster;
  private final Admin admin;
  private final String group;
  private final TopicPartition progress;

  /** Only the time of this offset means anything. */
  private final TopicPartition objection;

  /**
   * The log's id, once it has one. It can be kept, since a namespace stops if its log is replaced.
   */
  private volatile @Nullable String topicId;

  BackupGroup(Cluster cluster, Admin admin) {
    this.admin = admin;
    this.cluster = cluster;
    group = cluster.namespace() + ".backup";
    progress = new TopicPartition(cluster.namespace().commands(), 0);
    objection = new TopicPartition(cluster.namespace().replies(), 0);
  }

  /** How far the backup has got, unless no server has kept one within the group's retention. */
  Optional<Mark> progress() {
    return read(progress);
  }

  void reportProgress(Mark mark) {
    write(progress, mark);
  }

  /** When an instance last found that its folder lacks what the backup has. */
  Optional<Instant> lastObjection() {
    return read(objection).map(Mark::time);
  }

  void object() {
    write(objection, new Mark(topicId(), 0, Instant.now()));
  }

  private String topicId() {
    String id = topicId;
    if (id == null) {
      Uuid current = cluster.require(admin, progress.topic()).topicId();
      id = current.toString();
      // An upgrade of old brokers gives the log an id, which the other instances' marks then carry.
      if (!current.equals(Uuid.ZERO_UUID)) {
        topicId = id;
      }
    }
    return id;
  }

  private Optional<Mark> read(TopicPartition partition) {
    OffsetAndMetadata found =
        await(admin.listConsumerGroupOffsets(group).partitionsToOffsetAndMetadata()).get(partition);
    if (found == null) {
      return Optional.empty();
    }
    Matcher metadata = METADATA.matcher(found.metadata());
    if (!metadata.matches() || !TopicIds.same(metadata.group(1), topicId())) {
      return Optional.empty();
    }
    var time = Instant.ofEpochMilli(Long.parseLong(metadata.group(2)));
    return Optional.of(new Mark(metadata.group(1), found.offset(), time));
  }

  private void write(TopicPartition partition, Mark mark) {
    var offset =
        new OffsetAndMetadata(mark.end(), mark.topicId() + " " + mark.time().toEpochMilli());
    await(
        admin
            .alterConsumerGroupOffsets(group, Map.of(partition, offset))
            .partitionResult(partition));
  }

  private <T> T await(KafkaFuture<T> call) {
    try {
      return cluster.await(call);
    } catch (OperatorException e) {
      throw e.getCause() instanceof GroupAuthorizationException
          ? new OperatorException("--backup needs the ACL Read on the group " + group, e)
          : e;
    }
  }
}
