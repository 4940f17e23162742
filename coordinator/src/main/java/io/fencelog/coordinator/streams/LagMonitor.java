package io.fencelog.coordinator.streams;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.metrics.Vitals;
import java.util.Map;
import java.util.OptionalLong;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.ListOffsetsOptions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.common.IsolationLevel;
import org.apache.kafka.common.TopicPartition;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Polls the log's end offsets, so that a metrics scrape or a readiness check never has to call
 * Kafka. It logs once when an outage or a blocking transaction begins, and once when it ends.
 */
final class LagMonitor {
  private static final Logger LOG = LoggerFactory.getLogger(LagMonitor.class);

  private record Sample(boolean kafkaUp, long lag, OptionalLong openTransactionAt) {}

  private final Cluster cluster;
  private final Admin admin;
  private final Role role;
  private final DecisionGate gate;
  private final TopicPartition log;
  private volatile Sample last = new Sample(true, 0, OptionalLong.empty());

  LagMonitor(Cluster cluster, Admin admin, Role role, DecisionGate gate) {
    this.cluster = cluster;
    this.admin = admin;
    this.role = role;
    this.gate = gate;
    this.log = new TopicPartition(cluster.namespace().commands(), 0);
  }

  void check() {
    Sample before = last;
    try {
      last = sample();
    } catch (OperatorException e) {
      last = new Sample(false, before.lag(), OptionalLong.empty());
      if (before.kafkaUp()) {
        LOG.warn("Cannot reach {}: {}", log.topic(), e.getMessage());
      }
      return;
    }
    OptionalLong open = last.openTransactionAt();
    if (!before.kafkaUp()) {
      LOG.info("Kafka answers again");
    }
    if (open.isPresent() && before.openTransactionAt().isEmpty()) {
      LOG.warn(
          "A transaction is open on {} at offset {}, and nothing after it is decided: `fencelog doctor` names its producer",
          log.topic(),
          open.getAsLong());
    } else if (open.isEmpty() && before.openTransactionAt().isPresent()) {
      LOG.info("The transaction on {} has ended", log.topic());
    }
  }

  /**
   * Samples the end offset first and the last stable offset second. Both only rise, so in this
   * order a busy log is never mistaken for one that an open transaction blocks.
   */
  private Sample sample() {
    long end = end(IsolationLevel.READ_UNCOMMITTED);
    long stable = end(IsolationLevel.READ_COMMITTED);
    return new Sample(
        true,
        role.active() ? Math.max(0, end - role.nextOffset()) : 0,
        stable < end ? OptionalLong.of(stable) : OptionalLong.empty());
  }

  private long end(IsolationLevel isolation) {
    var ends =
        admin.listOffsets(Map.of(log, OffsetSpec.latest()), new ListOffsetsOptions(isolation));
    return cluster.await(ends.partitionResult(log)).offset();
  }

  Vitals vitals() {
    Sample sample = last;
    boolean active = role.active();
    return new Vitals(
        active,
        role.standby(),
        role.restoring(),
        role.remaining(),
        sample.kafkaUp(),
        active ? sample.lag() : 0,
        sample.openTransactionAt(),
        gate.reason());
  }
}
