package io.fencelog.coordinator.rules;

import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.state.Lease;
import io.fencelog.state.Terms;

/** A lease's row, and what the lease covers. Only {@link LiveLeases} stores a change of the row. */
record LiveLease(Claim claim, Lease row) {
  long token() {
    return row.getToken();
  }

  Terms terms() {
    return row.getTerms();
  }

  String key() {
    return claim.key(token());
  }

  /** Whether one outcome would describe both leases. */
  boolean isLike(LiveLease other) {
    return terms().equals(other.terms())
        && claim.shared() == other.claim.shared()
        && claim.subtree() == other.claim.subtree();
  }

  /** An outcome with the lease's token, terms and extent. */
  Outcome describe(OutcomeKind kind, Step step) {
    Outcome outcome = Outcomes.flagged(claim, Outcomes.of(kind, token()));
    outcome.setRemainingMs(LeaseTimeline.remainingMs(row, step.now));
    outcome.setTtlMs(terms().getTtlMs());
    outcome.setGraceMs(LeaseTimeline.graceMs(row));
    return outcome;
  }

  Outcome describeWithHolder(OutcomeKind kind, Step step) {
    Outcome outcome = describe(kind, step);
    outcome.setHolder(terms().getHolder());
    return outcome;
  }
}
