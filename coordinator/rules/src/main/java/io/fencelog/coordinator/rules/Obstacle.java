package io.fencelog.coordinator.rules;

import io.fencelog.avro.Code;
import io.fencelog.avro.Outcome;

/**
 * What keeps a claim from being granted: a lease, a cool-down, a purge, a quarantine or a waiter.
 *
 * @param claim the obstacle's own
 */
record Obstacle(Claim claim, String holder, long remainingMs, boolean waiting) {
  /** A transient obstacle, which a later step will have removed. The refusal is TRY_AGAIN. */
  static final Obstacle TRANSIENT = new Obstacle(Claim.plain(""), "", 0, false);

  boolean isTransient() {
    return claim.name().isEmpty();
  }

  Outcome refusal(String asked) {
    return explain(Outcomes.refused(isTransient() ? Code.TRY_AGAIN : Code.HELD), asked);
  }

  /**
   * Describes it in an outcome about a resource. It leaves out the token, so that the caller cannot
   * use another holder's.
   */
  Outcome explain(Outcome outcome, String asked) {
    if (!isTransient()) {
      Outcomes.flagged(claim, outcome).setHolder(holder);
      outcome.setRemainingMs(remainingMs);
      outcome.setWaiting(Outcomes.flag(waiting));
      outcome.setBlockedBy(claim.name().equals(asked) ? null : claim.name());
    }
    return outcome;
  }
}
