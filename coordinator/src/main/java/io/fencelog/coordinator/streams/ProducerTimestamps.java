package io.fencelog.coordinator.streams;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.rules.Leases;
import io.fencelog.coordinator.rules.Rules;
import io.fencelog.coordinator.rules.State;
import io.fencelog.state.Progress;
import java.util.Map;
import java.util.concurrent.atomic.LongAccumulator;
import org.apache.kafka.common.record.TimestampType;
import org.jspecify.annotations.Nullable;

/**
 * Judges the records that were appended while the commands topic had CreateTime.
 *
 * <p>They stay in the log, and a replay moves the lease clock by their timestamps, so a coordinator
 * has to do the same. That is harmless if they move it no further than real time has gone, as when
 * the producers' clocks are right. Otherwise leases would expire while their holders still count on
 * them, so deciding waits until every holder has passed its own deadline, or an operator accepts
 * the loss.
 */
public final class ProducerTimestamps {
  /** The property with which an operator accepts the records up to an offset. */
  public static final String ACCEPT_PROPERTY = "fencelog.accept.timestamps.until";

  /**
   * The judgement of one run of such records.
   *
   * @param through its last offset
   * @param objection why it may not be decided yet, or null if it may
   */
  record Verdict(long through, @Nullable String objection) {}

  private final Cluster cluster;
  private final String topic;
  private final StateView view;
  private final Ticks ticks;

  ProducerTimestamps(Cluster cluster, StateView view, Ticks ticks) {
    this.cluster = cluster;
    this.topic = cluster.namespace().commands();
    this.view = view;
    this.ticks = ticks;
  }

  long acceptedByOperator() {
    String offset = cluster.properties().getOrDefault(ACCEPT_PROPERTY, -1).toString();
    try {
      return Long.parseLong(offset.strip());
    } catch (NumberFormatException e) {
      throw new OperatorException(
          "%s must be an offset of %s, not \"%s\"".formatted(ACCEPT_PROPERTY, topic, offset), e);
    }
  }

  String notMended(long offset) {
    return ("the record at offset %d of %s has its producer's timestamp, so clients' clocks would"
            + " decide when leases expire: run kafka-configs --alter --topic %s --add-config"
            + " message.timestamp.type=LogAppendTime")
        .formatted(offset, topic, topic);
  }

  /** Reads from the held record to the next one that the broker stamped. */
  Verdict judge(DecisionGate.Held held) {
    try (var log = new TopicReader(cluster, topic)) {
      var before = log.lastBefore(held.offset());
      log.range(held.offset(), log.end());
      var record = log.next();
      var first = before != null ? before : record;
      long clockMs = 0;
      for (var last = first; last != null && record != null; last = record, record = log.next()) {
        clockMs += Rules.clockStep(last.timestamp(), record.timestamp());
        if (first != null && record.timestampType() == TimestampType.LOG_APPEND_TIME) {
          long aheadMs = clockMs - Math.max(0, record.timestamp() - first.timestamp());
          return new Verdict(
              last.offset(), objection(held, first.offset(), last.offset(), aheadMs));
        }
      }
    }
    // The setting may have been mended with nobody sending anything since.
    view.settings().ifPresent(settings -> ticks.append(settings.getRequestSchemaId(), Map.of()));
    return new Verdict(held.offset(), notMended(held.offset()));
  }

  private @Nullable String objection(
      DecisionGate.Held held, long previous, long through, long aheadMs) {
    if (aheadMs <= Rules.MAX_CLOCK_STEP_MS || previous == held.offset()) {
      return null;
    }
    Long waitMs = view.<Long>read(state -> longestLeaseMs(state, previous)).orElse(null);
    if (waitMs == null) {
      return notMended(held.offset());
    }
    if (NANOSECONDS.toMillis(System.nanoTime() - held.sinceNanos()) >= waitMs) {
      return null;
    }
    return ("the records at offsets %d to %d of %s have their producers' timestamps, which would"
            + " put the lease clock %d s ahead. Deciding goes on %d s after it stopped, when every"
            + " live lease has run out. To go on now, and end leases that much early, restart with"
            + " --property %s=%d")
        .formatted(
            held.offset(),
            through,
            topic,
            aheadMs / 1_000,
            waitMs / 1_000,
            ACCEPT_PROPERTY,
            through);
  }

  /** The most time that any lease has left, or null until the state has applied an offset. */
  private static @Nullable Long longestLeaseMs(State state, long offset) {
    Progress progress = state.progress().get(State.ONLY);
    if (progress == null || progress.getOffset() < offset) {
      return null;
    }
    var longest = new LongAccumulator(Math::max, 0);
    state
        .leases()
        .forEach(
            (name, lease) -> longest.accumulate(Leases.remainingMs(lease, progress.getLogTime())));
    return longest.get();
  }
}
