package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNull;

import io.fencelog.schemas.Protocol;
import io.fencelog.state.Block;
import io.fencelog.state.Lease;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/**
 * Says whether a request may be granted now, and if not, what is in its way. A lease or waiter
 * whose time is up stays in the way until a step has settled it.
 */
record Obstacles(
    State state,
    ConflictIndex conflicts,
    Waiters waiters,
    ReadyWaiters ready,
    RestoreCommands restore) {
  /**
   * What is in the way of a request that has just arrived, or null.
   *
   * @param owner null if it must yield to every waiter
   */
  @Nullable Obstacle of(Claim claim, @Nullable Owner owner, Step step) {
    Obstacle found = of(List.of(claim), Long.MAX_VALUE, owner, step);
    return found != null || step.mayGrant(claim) ? found : Obstacle.TRANSIENT;
  }

  @Nullable Obstacle of(LiveWaiter waiter, Step step) {
    return of(waiter.claims, waiter.arrival(), waiter.owner(), step);
  }

  /** The lease, cool-down or purge that is in the way of a claim, or null. */
  @Nullable Obstacle heldAgainst(Claim claim, Step step) {
    String key = conflicts.inTheWayOf(claim);
    return key == null ? null : heldAgainst(key, step);
  }

  /**
   * As {@link #heldAgainst}, but the quarantine after a restore counts too, since a holder from
   * before the restore may still rely on its lease. A transfer ignores waiters, but not these.
   */
  @Nullable Obstacle holdingOrQuarantine(Claim claim, Step step) {
    long leftMs = restore.quarantinedUntil() - step.now;
    return leftMs > 0
        ? new Obstacle(Claim.plain(claim.name()), "(quarantine after a restore)", leftMs, false)
        : heldAgainst(claim, step);
  }

  /** The subtree lease, cool-down or waiter that covers a name from above, or null. */
  @Nullable Obstacle above(String name, Step step) {
    String key = conflicts.above(name);
    if (key != null) {
      return heldAgainst(key, step);
    }
    LiveWaiter waiter = waiters.above(name);
    return waiter == null ? null : waiting(waiter, List.of(Claim.plain(name)), step);
  }

  /** Whether nothing holds or awaits this very name. */
  boolean isIdle(String name) {
    return waiters.countFor(name) == 0 && conflicts.on(name) == null;
  }

  private @Nullable Obstacle of(List<Claim> asked, long arrival, @Nullable Owner owner, Step step) {
    for (Claim claim : asked) {
      Obstacle held = holdingOrQuarantine(claim, step);
      if (held != null) {
        return held;
      }
    }
    LiveWaiter ahead = waiters.ahead(asked, arrival, owner);
    if (ahead == null) {
      return null;
    }
    LiveWaiter first = requireNonNull(waiters.first(ahead.home));
    return WaitList.hasLapsed(first.row, step) || ready.isReady(first, first.owner())
        ? Obstacle.TRANSIENT
        : waiting(ahead, asked, step);
  }

  private Obstacle heldAgainst(String key, Step step) {
    Claim claim = Claim.ofKey(key);
    Lease lease = state.leases().get(key);
    if (lease != null) {
      long leftMs = LeaseTimeline.remainingMs(lease, step.now);
      return new Obstacle(claim, lease.getTerms().getHolder(), leftMs, false);
    }
    Block block = requireNonNull(state.blocks().get(key));
    String holder = block.getPurging() ? Protocol.PURGE_HOLDER : Protocol.COOL_DOWN_HOLDER;
    return new Obstacle(claim, holder, Math.max(0, block.getDueAt() - step.now), false);
  }

  private static Obstacle waiting(LiveWaiter waiter, List<Claim> asked, Step step) {
    Claim claim =
        asked.stream().map(waiter::conflictWith).filter(Objects::nonNull).findFirst().orElseThrow();
    long leftMs = Math.max(0, WaitList.lapsesAt(waiter.row) - step.now);
    return new Obstacle(claim, waiter.row.getTerms().getHolder(), leftMs, true);
  }
}
