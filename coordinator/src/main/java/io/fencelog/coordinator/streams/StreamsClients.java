package io.fencelog.coordinator.streams;

import static java.util.Objects.requireNonNull;

import io.fencelog.coordinator.failover.Membership;
import io.fencelog.coordinator.failover.RoleClaim;
import io.fencelog.coordinator.failover.TransactionAborter;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.tools.admin.Member;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalLong;
import java.util.Set;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.CloseOptions.GroupMembershipOperation;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.clients.consumer.ConsumerConfig;
import org.apache.kafka.clients.consumer.ConsumerRecords;
import org.apache.kafka.clients.consumer.KafkaConsumer;
import org.apache.kafka.clients.consumer.LogTruncationException;
import org.apache.kafka.clients.consumer.NoOffsetForPartitionException;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.consumer.OffsetOutOfRangeException;
import org.apache.kafka.clients.producer.KafkaProducer;
import org.apache.kafka.clients.producer.Producer;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.serialization.ByteArrayDeserializer;
import org.apache.kafka.common.serialization.ByteArraySerializer;
import org.apache.kafka.common.utils.Utils;
import org.apache.kafka.streams.KafkaClientSupplier;
import org.apache.kafka.streams.StreamsConfig.InternalConfig;
import org.apache.kafka.streams.processor.internals.assignment.ReferenceContainer;
import org.jspecify.annotations.Nullable;

/**
 * The clients that Kafka Streams runs on. They are the stock ones, except for the consumer of the
 * log:
 *
 * <ul>
 *   <li>The state says where it starts, and not the group's offsets, which expire and can be reset.
 *   <li>It does not skip over a truncation, and hands over no record that the gate holds back.
 *   <li>When it takes over, it ends its predecessor's open transaction.
 *   <li>It leaves the group after a failure too, where Kafka Streams would let its session time
 *       out.
 *   <li>It is a static member of the group, so that a standby can remove it: see {@link
 *       Membership}.
 *   <li>Its client id tells the operator's tools what this instance can do: see {@link Member}.
 * </ul>
 */
final class StreamsClients implements KafkaClientSupplier {
  /** How long to wait before a record that was held back is fetched again. */
  private static final long HELD_PAUSE_MS = 100;

  private final TransactionAborter aborter;
  private final LogGuard guard;
  private final DecisionGate gate;
  private final Membership membership;
  private final String memberSuffix;
  private final BooleanSupplier folderFailed;
  private final TopicPartition log;
  private volatile @Nullable LogConsumer consumer;

  /** Where the state left off when the task last started. */
  private volatile long resumedAt;

  StreamsClients(
      Cluster cluster,
      Admin admin,
      LogGuard guard,
      DecisionGate gate,
      Membership membership,
      String memberSuffix,
      BooleanSupplier folderFailed) {
    this.aborter = new TransactionAborter(cluster, admin, System::nanoTime);
    this.guard = guard;
    this.gate = gate;
    this.membership = membership;
    this.memberSuffix = memberSuffix;
    this.folderFailed = folderFailed;
    this.log = new TopicPartition(cluster.namespace().commands(), 0);
  }

  /** Only for the processing thread, while its task starts. */
  void readLogFrom(long offset) {
    resumedAt = offset;
    aborter.stop();
    requireNonNull(consumer).seek(log, offset);
  }

  /** The group's offset, if it has one. Only for the processing thread, while its task starts. */
  OptionalLong committedOffset() {
    var committed = requireNonNull(consumer).committed(Set.of(log)).get(log);
    return committed == null ? OptionalLong.empty() : OptionalLong.of(committed.offset());
  }

  private final class LogConsumer extends KafkaConsumer<byte[], byte[]> {
    private final String id;
    private boolean assigned;

    LogConsumer(Map<String, Object> config) {
      super(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
      id = String.valueOf(config.get(ConsumerConfig.GROUP_INSTANCE_ID_CONFIG));
    }

    @Override
    public ConsumerRecords<byte[], byte[]> poll(Duration timeout) {
      if (membership.takeRejoinRequest()) {
        enforceRebalance("this member wants a new role");
      }
      ConsumerRecords<byte[], byte[]> records = ConsumerRecords.empty();
      try {
        records = super.poll(timeout);
      } catch (NoOffsetForPartitionException e) {
        // Any offset will do: the partition stays paused until the task starts and seeks.
        e.partitions().forEach(partition -> seek(partition, 0));
      } catch (OffsetOutOfRangeException e) {
        throw missingRecords(e);
      }
      boolean before = assigned;
      assigned = assignment().contains(log);
      if (assigned != before) {
        membership.assigned(id, assigned);
      }
      if (before && !assigned) {
        membership.resigned(id);
        aborter.stop();
      }
      if (assigned && !before) {
        aborter.start();
      } else if (assigned) {
        aborter.retryIfFailed();
      }
      return admitted(records);
    }

    /**
     * Returns the records before the first that the gate holds back, and seeks back to that one.
     */
    private ConsumerRecords<byte[], byte[]> admitted(ConsumerRecords<byte[], byte[]> records) {
      var fetched = records.records(log);
      for (int i = 0; i < fetched.size(); i++) {
        var record = fetched.get(i);
        if (!gate.admits(record)) {
          var next = new OffsetAndMetadata(record.offset(), record.leaderEpoch(), "");
          seek(log, next);
          if (i > 0) {
            return new ConsumerRecords<>(Map.of(log, fetched.subList(0, i)), Map.of(log, next));
          }
          Utils.sleep(HELD_PAUSE_MS);
          return ConsumerRecords.empty();
        }
      }
      return records;
    }

    @Override
    public void close(CloseOptions options) {
      membership.assigned(id, false);
      // The next consumer may start on an empty folder, and must not take the role with that.
      membership.claim(RoleClaim.NONE);
      super.close(
          folderFailed.getAsBoolean() || !membership.isNamedByOperator()
              ? options.withGroupMembershipOperation(GroupMembershipOperation.LEAVE_GROUP)
              : options);
    }

    /**
     * Kafka Streams calls this before a commit, so this call may be the first to see truncation.
     */
    @Override
    public long position(TopicPartition partition) {
      try {
        return super.position(partition);
      } catch (OffsetOutOfRangeException e) {
        throw missingRecords(e);
      }
    }

    private RuntimeException missingRecords(OffsetOutOfRangeException e) {
      long offset = e.offsetOutOfRangePartitions().getOrDefault(log, 0L);
      guard.checkTopics();
      if (e instanceof LogTruncationException
          || offset >= beginningOffsets(List.of(log)).getOrDefault(log, 0L)) {
        return guard.markUnusable(
            "has lost records that were already decided, up to offset " + offset);
      }
      if (offset != resumedAt) {
        // A successor may have gone on and trimmed while this member was paused. The state in the
        // changelog will tell, and an ApiException makes the runner start over from that.
        return new ApiException(
            "%s has been trimmed past offset %s".formatted(log.topic(), offset));
      }
      return guard.untrusted("no longer has offset " + offset + ", where the state leaves off");
    }
  }

  @Override
  public Consumer<byte[], byte[]> getConsumer(Map<String, Object> config) {
    var strict = new HashMap<>(config);
    strict.put(ConsumerConfig.AUTO_OFFSET_RESET_CONFIG, "none");
    strict.compute(ConsumerConfig.CLIENT_ID_CONFIG, (name, id) -> id + memberSuffix);
    // Kafka keeps the old client id of a static member that returns, so the instance id changes
    // with it.
    strict.compute(
        ConsumerConfig.GROUP_INSTANCE_ID_CONFIG,
        (name, id) -> id == null ? Membership.newId() : id + memberSuffix);
    // Kafka Streams has no public way to change a client tag, but reads this map at each rebalance.
    if (config.get(InternalConfig.REFERENCE_CONTAINER_PARTITION_ASSIGNOR)
        instanceof ReferenceContainer references) {
      references.clientTags = membership.clientTags(references.clientTags);
    }
    var made = new LogConsumer(strict);
    consumer = made;
    return made;
  }

  @Override
  public Producer<byte[], byte[]> getProducer(Map<String, Object> config) {
    aborter.spare(String.valueOf(config.get(ProducerConfig.TRANSACTIONAL_ID_CONFIG)));
    return new KafkaProducer<>(config, new ByteArraySerializer(), new ByteArraySerializer());
  }

  @Override
  public Consumer<byte[], byte[]> getRestoreConsumer(Map<String, Object> config) {
    return new KafkaConsumer<>(config, new ByteArrayDeserializer(), new ByteArrayDeserializer());
  }

  @Override
  public Consumer<byte[], byte[]> getGlobalConsumer(Map<String, Object> config) {
    return getRestoreConsumer(config);
  }

  @Override
  public Admin getAdmin(Map<String, Object> config) {
    return Cluster.newAdmin(config);
  }
}
