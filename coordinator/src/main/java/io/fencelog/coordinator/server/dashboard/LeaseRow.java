package io.fencelog.coordinator.server.dashboard;

import io.fencelog.avro.ResourceState;
import io.fencelog.coordinator.rules.Leases;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.state.Lease;
import io.fencelog.state.Terms;
import org.jspecify.annotations.Nullable;

/**
 * A live lease as the page shows it. Its times are on the log's clock.
 *
 * @param waiters counted up to {@link #MANY_WAITERS}
 */
record LeaseRow(
    String resource,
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

  /** Null if the resource is free. */
  static @Nullable LeaseRow of(StateAtPosition copy, String resource) {
    Lease lease = copy.state().lease(resource);
    if (lease == null) {
      return null;
    }

    Terms terms = lease.getTerms();
    return new LeaseRow(
        resource,
        Leases.state(lease, copy.logTime()),
        lease.getToken(),
        terms.getHolder(),
        terms.getPrincipal(),
        lease.getConfirmed(),
        lease.getGrantedAt(),
        lease.getRenewedAt(),
        lease.getDeadline(),
        terms.getTtlMs(),
        terms.getGraceMs(),
        copy.state().waiters(resource).count(MANY_WAITERS));
  }
}
