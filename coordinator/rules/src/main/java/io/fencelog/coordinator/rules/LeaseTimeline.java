package io.fencelog.coordinator.rules;

import io.fencelog.avro.Cause;
import io.fencelog.avro.ResourceState;
import io.fencelog.state.Lease;

/**
 * The timeline of a live lease, on the log's clock.
 *
 * <pre>
 * renewed ---- 3/4 of the TTL ---- at risk ---- deadline ---- grace ---- expiry
 * </pre>
 */
public final class LeaseTimeline {
  private LeaseTimeline() {}

  public static ResourceState state(Lease lease, long now) {
    if (now >= lease.getDeadline()) {
      return ResourceState.GRACE;
    }
    return now >= atRiskAt(lease) ? ResourceState.AT_RISK : ResourceState.HELD;
  }

  /** The time until the deadline. Grace is a safety margin, and is never reported as time left. */
  public static long remainingMs(Lease lease, long now) {
    return Math.max(0, lease.getDeadline() - now);
  }

  /**
   * The lease's grace period. A grant from the queue has none, and no at-risk event either, until a
   * renewal confirms it, so that a dead waiter does not hold up the queue for longer. A client that
   * starts work on the offer leaves a margin of its own.
   */
  static long graceMs(Lease lease) {
    return lease.getConfirmed() ? lease.getTerms().getGraceMs() : 0;
  }

  static long atRiskAt(Lease lease) {
    return lease.getConfirmed()
        ? lease.getRenewedAt() + lease.getTerms().getTtlMs() * 3 / 4
        : Long.MAX_VALUE;
  }

  static long expiresAt(Lease lease) {
    return lease.getDeadline() + graceMs(lease);
  }

  /** When the lease is next marked at risk or expires, unless it is renewed. */
  static long nextChangeAt(Lease lease) {
    return Math.min(lease.getAtRisk() ? Long.MAX_VALUE : atRiskAt(lease), expiresAt(lease));
  }

  /** The deadline that a grant or renewal sets. */
  static long deadlineFrom(Lease lease, long now) {
    return Math.min(now + lease.getTerms().getTtlMs(), holdUntil(lease));
  }

  static Cause causeOfExpiry(Lease lease) {
    if (!lease.getConfirmed()) {
      return Cause.UNCONFIRMED;
    }
    return lease.getDeadline() == holdUntil(lease) ? Cause.MAX_HOLD : Cause.EXPIRED;
  }

  private static long holdUntil(Lease lease) {
    Long maxHoldMs = lease.getTerms().getMaxHoldMs();
    return maxHoldMs == null ? Long.MAX_VALUE : lease.getGrantedAt() + maxHoldMs;
  }
}
