package io.fencelog.coordinator.failover;

import org.jspecify.annotations.Nullable;

/**
 * Decides when a standby should remove the active coordinator from the consumer group. It has no
 * I/O or clock, and its times are milliseconds.
 *
 * <p>Missing heartbeats alone prove nothing, since Kafka or the standby itself may be at fault. So
 * the standby then writes probes to the partition that the heartbeats use. A probe that comes back
 * promptly, with no heartbeat before it, shows that Kafka works and that the silence is the active
 * coordinator's.
 *
 * <p>A wrong verdict costs a rebalance, and no safety.
 */
final class FailureDetector {
  static final long HEARTBEAT_MS = 200;

  /** The silence after which the active coordinator is removed. */
  private static final long PATIENCE_MS = 800;

  private static final long FIRST_PROBE_MS = 400;
  private static final long BETWEEN_PROBES_MS = 50;
  private static final long PROMPT_MS = 300;

  /** How much longer than a standby another Kafka client may need to recover from an outage. */
  private static final long RECOVERY_MS = 6_000;

  /**
   * Each removal within this time of the last doubles the patience, so that two instances that are
   * merely slow do not go on removing each other.
   */
  private static final long REMOVALS_REMEMBERED_MS = 300_000;

  private @Nullable String active;

  /** The member of the last verdict, unless there has been news of any coordinator since. */
  private @Nullable String beingRemoved;

  private long silentSince;
  private long nextProbeAt;

  /** When the oldest probe that has not come back was sent. */
  private @Nullable Long unansweredSince;

  private long patienceMs = PATIENCE_MS;
  private long removedAt = -REMOVALS_REMEMBERED_MS;

  /** Takes in a heartbeat. Only a coordinator that has been heard is ever removed. */
  void heard(String member, long now) {
    active = member;
    beingRemoved = null;
    silentSince = Math.max(silentSince, now);
    kafkaWasSlow(now);
    nextProbeAt = now + FIRST_PROBE_MS;
    unansweredSince = null;
  }

  /** Takes in that a member has handed its role over, so that its silence means nothing. */
  void resigned(String member) {
    if (member.equals(active) || member.equals(beingRemoved)) {
      forget();
    }
  }

  /** Stops watching until the next heartbeat. */
  void forget() {
    active = null;
    beingRemoved = null;
  }

  /** Watches a member again after its removal has failed. A new verdict needs a new probe. */
  void removalFailed(String member) {
    if (member.equals(beingRemoved)) {
      active = member;
      beingRemoved = null;
    }
  }

  /** Whether to send a probe now. If so, it counts as sent. */
  boolean probeIsDue(long now) {
    if (active == null || now < nextProbeAt) {
      return false;
    }
    nextProbeAt = now + (unansweredSince == null ? BETWEEN_PROBES_MS : PROMPT_MS);
    unansweredSince = unansweredSince == null ? now : unansweredSince;
    return true;
  }

  /** Takes in a probe that has come back, and returns the member to remove, if any. */
  @Nullable String probeReturned(long sentAt, long now) {
    if (active == null || unansweredSince == null || sentAt < unansweredSince) {
      return null;
    }
    boolean slow = kafkaWasSlow(now);
    unansweredSince = null;
    nextProbeAt = sentAt + BETWEEN_PROBES_MS;
    if (slow) {
      return null;
    }
    if (now - removedAt >= REMOVALS_REMEMBERED_MS) {
      patienceMs = PATIENCE_MS;
    }
    if (sentAt - silentSince < patienceMs) {
      return null;
    }
    beingRemoved = active;
    active = null;
    removedAt = now;
    patienceMs *= 2;
    return beingRemoved;
  }

  /** If a probe has been out for too long, gives the active coordinator time to reconnect too. */
  private boolean kafkaWasSlow(long now) {
    long tookMs = unansweredSince == null ? 0 : now - unansweredSince;
    if (tookMs > PROMPT_MS) {
      silentSince = Math.max(silentSince, now + Math.min(2 * tookMs, RECOVERY_MS));
    }
    return tookMs > PROMPT_MS;
  }
}
