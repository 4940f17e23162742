package io.fencelog.client;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Outcome;
import io.fencelog.avro.ResourceState;
import java.time.Duration;
import java.util.Optional;

/**
 * The state of a resource when it was {@linkplain Fencelog#inspect inspected}. The lease that it
 * describes may be a shared one, or a subtree above the resource. {@link Fencelog#leasesCovering}
 * says which, and lists them all.
 *
 * @param token the token of the lease that covers it, or else the highest ever granted for it, or 0
 * @param holder the holder of that lease, if there is one. Of several shared leases it is the
 *     newest
 * @param remaining the time until the live lease's deadline, grace excluded; zero if there is none
 * @param waiters the length of the resource's queue
 */
public record ResourceStatus(
    ResourceState state, long token, Optional<String> holder, Duration remaining, int waiters) {
  static ResourceStatus of(Outcome inspected) {
    boolean free = inspected.getState() == ResourceState.FREE;
    return new ResourceStatus(
        inspected.getState(),
        requireNonNullElse(inspected.getToken(), 0L),
        free ? Optional.empty() : Optional.ofNullable(inspected.getHolder()),
        Duration.ofMillis(Math.max(0, requireNonNullElse(inspected.getRemainingMs(), 0L))),
        requireNonNullElse(inspected.getWaiters(), 0));
  }
}
