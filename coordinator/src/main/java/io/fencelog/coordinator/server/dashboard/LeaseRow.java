package io.fencelog.coordinator.server.dashboard;

import io.fencelog.avro.ResourceState;
import io.fencelog.coordinator.rules.Claim;
import io.fencelog.coordinator.rules.LeaseTimeline;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.state.Lease;
import io.fencelog.state.Terms;
import java.util.List;

/**
 * A live lease as the page shows it. Its times are on the log's clock.
 *
 * @param waiters counted up to {@link #MANY_WAITERS}
 */
record LeaseRow(
    String resource,
    boolean shared,
    boolean subtree,
    ResourceState state,
    long token,
    String holder,
    String principal,
    boolean confirmed,
    long grantedAt,
    long renewedAt,
    long deadline,
    long ttlMs,
    long graceMs,
    int waiters) {
  private static final int MANY_WAITERS = 100;

  /** These leases as a caller may see them. */
  static List<LeaseRow> of(StateAtPosition copy, List<Selection.Row<Lease>> rows, Caller caller) {
    List<String> resources = rows.stream().map(Selection.Row::resource).toList();
    var waiters = copy.state().countWaiters(resources, MANY_WAITERS);
    return rows.stream()
        .map(row -> of(copy, row, waiters.getOrDefault(row.resource(), 0), caller))
        .toList();
  }

  private static LeaseRow of(
      StateAtPosition copy, Selection.Row<Lease> row, int waiters, Caller caller) {
    Lease lease = row.value();
    Claim claim = row.claim();
    Terms terms = lease.getTerms();
    boolean shown = caller.maySeeHolder(claim.name(), terms.getPrincipal());
    return new LeaseRow(
        claim.name(),
        claim.shared(),
        claim.subtree(),
        LeaseTimeline.state(lease, copy.logTime()),
        lease.getToken(),
        shown ? terms.getHolder() : Caller.HIDDEN,
        shown ? terms.getPrincipal() : Caller.HIDDEN,
        lease.getConfirmed(),
        lease.getGrantedAt(),
        lease.getRenewedAt(),
        lease.getDeadline(),
        terms.getTtlMs(),
        terms.getGraceMs(),
        waiters);
  }
}
