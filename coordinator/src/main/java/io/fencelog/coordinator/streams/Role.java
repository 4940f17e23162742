package io.fencelog.coordinator.streams;

import io.fencelog.coordinator.rules.LeaseCounts;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.streams.processor.StandbyUpdateListener;
import org.apache.kafka.streams.processor.StateRestoreListener;
import org.apache.kafka.streams.processor.TaskId;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** What this instance is doing for its namespace, as Kafka Streams' threads report it. */
final class Role implements StateRestoreListener, StandbyUpdateListener {
  private static final Logger LOG = LoggerFactory.getLogger(Role.class);

  /** A restore of fewer records is too quick to be worth a log line. */
  private static final long RECORDS_WORTH_A_LINE = 10_000;

  private final Runnable onStandby;
  private final Runnable onCaughtUp;
  private volatile boolean active;
  private volatile boolean standby;
  private volatile boolean restoring;
  private volatile long restoreUntil;
  private volatile long remaining;
  private volatile long nextOffset;
  private volatile @Nullable LeaseCounts leaseCounts;

  /**
   * Both callbacks run on the restoring thread.
   *
   * @param onStandby runs when this instance starts to stand by
   * @param onCaughtUp runs whenever it has then read all that the changelog has
   */
  Role(Runnable onStandby, Runnable onCaughtUp) {
    this.onStandby = onStandby;
    this.onCaughtUp = onCaughtUp;
  }

  void activate(long offset, LeaseCounts counts) {
    leaseCounts = counts;
    nextOffset = offset;
    standby = false;
    restored();
    active = true;
    LOG.info("Active: deciding from offset {}", offset);
  }

  void deactivate() {
    leaseCounts = null;
    if (active) {
      active = false;
      LOG.info("No longer active, at offset {}", nextOffset);
    }
  }

  /** Called once Kafka Streams has stopped, which it may do without notifying its listeners. */
  void reset() {
    deactivate();
    standby = false;
    restored();
  }

  void applied(long offset) {
    nextOffset = offset + 1;
  }

  boolean active() {
    return active;
  }

  /** The rules' own counts, while active. They change during each step. */
  @Nullable LeaseCounts leaseCounts() {
    return leaseCounts;
  }

  boolean standby() {
    return standby;
  }

  /** Whether it stands by, with no more left to load than a busy coordinator commits at once. */
  boolean isCloseBehind() {
    return standby && remaining < 100_000;
  }

  boolean restoring() {
    return restoring;
  }

  /** The records of the changelog that are still to be loaded. */
  long remaining() {
    return remaining;
  }

  /** The first record of the log that has not been applied. */
  long nextOffset() {
    return nextOffset;
  }

  @Override
  public void onRestoreStart(TopicPartition changelog, String store, long from, long until) {
    restoreUntil = until;
    remaining = Math.max(0, until - from);
    standby = false;
    restoring = true;
    if (remaining >= RECORDS_WORTH_A_LINE) {
      LOG.info("Taking over: loading up to {} records of state first", remaining);
    }
  }

  @Override
  public void onBatchRestored(TopicPartition changelog, String store, long last, long records) {
    remaining = Math.max(0, restoreUntil - last - 1);
  }

  @Override
  public void onRestoreEnd(TopicPartition changelog, String store, long records) {
    restored();
  }

  @Override
  public void onRestoreSuspended(TopicPartition changelog, String store, long records) {
    restored();
  }

  private void restored() {
    restoring = false;
    remaining = 0;
  }

  @Override
  public void onUpdateStart(TopicPartition changelog, String store, long from) {
    restoring = false;
    if (!standby) {
      standby = true;
      LOG.info("Standing by");
    }
    onStandby.run();
  }

  /** The last offset of the changelog is a transaction's marker, which no batch includes. */
  @Override
  public void onBatchLoaded(
      TopicPartition changelog, String store, TaskId task, long last, long records, long end) {
    remaining = Math.max(0, end - last - 2);
    if (end - last <= 1) {
      onCaughtUp.run();
    }
  }

  @Override
  public void onUpdateSuspended(
      TopicPartition changelog, String store, long last, long end, SuspendReason reason) {
    standby = false;
    remaining = 0;
  }
}
