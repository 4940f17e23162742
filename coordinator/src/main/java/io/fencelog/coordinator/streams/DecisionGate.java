package io.fencelog.coordinator.streams;

import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.tools.admin.TopicChecks;
import java.util.Objects;
import java.util.Optional;
import org.apache.kafka.clients.consumer.ConsumerRecord;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.record.TimestampType;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Holds the log's records back while deciding them could break a guarantee, and lets them through
 * again once the cause is fixed. There are two causes: an unsafe topic setting, and a record whose
 * timestamp is its producer's rather than the broker's ({@link ProducerTimestamps}).
 *
 * <p>The gate only delays. It never changes or skips a record, so a replay decides the same.
 */
final class DecisionGate {
  private static final Logger LOG = LoggerFactory.getLogger(DecisionGate.class);

  private static final long NONE = -1;

  private final TopicChecks checks;
  private final ProducerTimestamps timestamps;

  private volatile boolean shut;
  private volatile @Nullable String unsafeSetting;
  private volatile @Nullable String unsafeRecords;

  /** The offset of the record that is held back for its timestamp. */
  private volatile long held = NONE;

  /** Records up to this offset are admitted whatever their timestamp type. */
  private volatile long acceptedThrough;

  private @Nullable String lastLogged;

  DecisionGate(TopicChecks checks, ProducerTimestamps timestamps) {
    this.checks = checks;
    this.timestamps = timestamps;
    acceptedThrough = timestamps.acceptedByOperator();
  }

  /** Called at a takeover, with an offset up to which the log has been decided before. */
  synchronized void resumeAfter(long offset) {
    acceptedThrough = Math.max(acceptedThrough, offset);
    release();
  }

  /** Whether the processing thread may have this record now. */
  boolean admits(ConsumerRecord<?, ?> record) {
    if (shut || unsafeSetting != null) {
      return false;
    }
    if (record.timestampType() == TimestampType.LOG_APPEND_TIME
        || record.offset() <= acceptedThrough) {
      return true;
    }
    hold(record.offset());
    return false;
  }

  private synchronized void hold(long offset) {
    if (held == NONE && offset > acceptedThrough) {
      held = offset;
      unsafeRecords = timestamps.notMended(offset);
      report();
    }
  }

  /** Admits nothing more, for a coordinator that is stopping. */
  void shut() {
    shut = true;
  }

  /** Why nothing is being decided, and what to do about it. */
  Optional<String> reason() {
    String setting = unsafeSetting;
    return Optional.ofNullable(setting != null ? setting : unsafeRecords);
  }

  /**
   * Checks again, periodically, whether to hold records. If Kafka fails, the last result stands.
   */
  void check(boolean active) {
    long waiting = held;
    if (checkSettings() || waiting == NONE) {
      return;
    }
    if (!active) {
      release();
      return;
    }
    try {
      apply(waiting, timestamps.judge(waiting));
    } catch (OperatorException | KafkaException e) {
      LOG.debug("Cannot check the records' timestamps", e);
    }
  }

  private synchronized void apply(long waiting, ProducerTimestamps.Verdict verdict) {
    if (waiting != held) {
      return;
    }
    if (verdict.objection() == null) {
      acceptedThrough = verdict.through();
      release();
    } else {
      unsafeRecords = verdict.objection();
      report();
    }
  }

  private synchronized void release() {
    held = NONE;
    unsafeRecords = null;
    report();
  }

  /** Reads the topics' settings, and returns whether one is unsafe. */
  boolean checkSettings() {
    try {
      unsafeSetting = checks.unsafeSetting().orElse(null);
      report();
    } catch (OperatorException e) {
      LOG.debug("Cannot check the topics' settings", e);
    }
    return unsafeSetting != null;
  }

  private synchronized void report() {
    String reason = reason().orElse(null);
    if (Objects.equals(reason, lastLogged)) {
      return;
    }
    lastLogged = reason;
    if (reason == null) {
      LOG.info("It is safe to decide again");
    } else {
      LOG.error("Not deciding: {}", reason);
    }
  }
}
