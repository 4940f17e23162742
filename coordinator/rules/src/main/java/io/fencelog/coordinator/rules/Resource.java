package io.fencelog.coordinator.rules;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.state.Address;
import io.fencelog.state.Block;
import io.fencelog.state.EndedLease;
import io.fencelog.state.Terms;
import io.fencelog.state.Waiter;
import io.fencelog.state.Wanted;
import org.jspecify.annotations.Nullable;

/**
 * One resource during one step: its leases, its waiters, and what follows when one of them changes.
 *
 * <p>There is <b>no stale write</b>, because {@link #checkToken} lets only the token of a live
 * lease through.
 */
final class Resource {
  final String name;

  private final WorkingState working;
  private final Step step;

  /** What its exclusive lease or its block covers. */
  private Claim extent;

  private @Nullable LiveLease exclusive;

  /** A cool-down or a purge. There is never one beside a lease. */
  private @Nullable Block block;

  Resource(String name, WorkingState working, Step step) {
    this.name = name;
    this.working = working;
    this.step = step;
    extent = working.conflicts.extent(name);
    exclusive = working.leases.get(extent, 0);
    block = working.state.blocks().get(extent.key(0));
  }

  Claim extent() {
    return extent;
  }

  @Nullable LiveLease exclusive() {
    return exclusive;
  }

  @Nullable Block block() {
    return block;
  }

  @Nullable Block coolDown() {
    return block == null || block.getPurging() ? null : block;
  }

  @Nullable EndedLease ended() {
    return working.ended.last(name);
  }

  /** Whether nothing holds or awaits this very name. */
  boolean isIdle() {
    return exclusive == null && working.obstacles.isIdle(name);
  }

  /** Its live lease with this token. */
  @Nullable LiveLease lease(long token) {
    if (exclusive != null) {
      return exclusive.token() == token ? exclusive : null;
    }
    return ifAlive(working.leases.shared(name, token));
  }

  /** Its live lease that the caller acquired with this ticket. */
  @Nullable LiveLease leaseOf(String ticket) {
    if (exclusive == null) {
      return ifAlive(working.leases.shared(name, step.principal, ticket));
    }
    Terms terms = exclusive.terms();
    return ticket.equals(terms.getTicket()) && step.principal.equals(terms.getPrincipal())
        ? exclusive
        : null;
  }

  /** A lease that covers it: its exclusive one, else a shared one, else a subtree above. */
  @Nullable LiveLease covering() {
    String key = exclusive == null ? working.conflicts.inTheWayOf(Claim.plain(name)) : null;
    return key == null ? exclusive : working.leases.get(key);
  }

  /** The fencing check. Returns null for a live lease's token, and a refusal for any other. */
  @Nullable Outcome checkToken(long token) {
    return lease(token) != null ? null : working.ended.refusal(name, token, covering(), step);
  }

  /** As {@link #checkToken(long)}, but the principal and any given holder must match too. */
  @Nullable Outcome checkToken(long token, @Nullable String holder) {
    LiveLease lease = lease(token);
    if (lease == null) {
      return checkToken(token);
    }
    boolean own =
        lease.terms().getPrincipal().equals(step.principal)
            && (holder == null || holder.equals(lease.terms().getHolder()));
    return own ? null : Outcomes.refused(Code.FORBIDDEN);
  }

  /**
   * Applies the changes that have fallen due. It expires the exclusive lease or marks it at risk,
   * ends a cool-down or goes on with a purge, drops lapsed waiters, and then lets in the first
   * remaining waiter if it can. Once the step has used up its budget of lapses, a lapsed waiter
   * keeps its place until a later step.
   */
  void settle() {
    if (exclusive != null) {
      ifAlive(exclusive);
    } else if (block != null && block.getPurging()) {
      continuePurge(block);
    } else if (block != null && step.now >= block.getDueAt()) {
      removeBlock(block);
    }
    LiveWaiter next = working.waiters.nextToLapse(name);
    while (next != null && hasLapsed(next) && step.takeLapse()) {
      lapse(next);
      next = working.waiters.nextToLapse(name);
    }
    LiveWaiter first = exclusive == null ? working.waiters.first(name) : null;
    if (first != null && mayOfferAtOnce(first)) {
      leave(first);
      first.announceOffer(offer(first.claims.get(0), first.row), step);
    }
  }

  /**
   * A set has other resources to open, so it waits for the end of the step. So does a waiter that
   * needs the exception in {@link Waiters#ahead}, since its owner may be part of the way through
   * releasing a set.
   */
  private boolean mayOfferAtOnce(LiveWaiter first) {
    return !first.isSet
        && !hasLapsed(first)
        && step.now >= working.restore.quarantinedUntil()
        && step.mayGrant(first.claims.get(0))
        && working.ready.isReady(first, null);
  }

  /** Expires one of its leases, or marks it at risk, if that is due. Returns it if it lives on. */
  @Nullable LiveLease ifAlive(@Nullable LiveLease lease) {
    if (lease == null || step.now < LeaseTimeline.nextChangeAt(lease.row())) {
      return lease;
    }
    if (step.now >= LeaseTimeline.expiresAt(lease.row())) {
      end(lease, LeaseTimeline.causeOfExpiry(lease.row()), null, 0);
      return null;
    }
    working.leases.markAtRisk(lease, step);
    return lease;
  }

  /** Grants it to the caller, who has found nothing in the way. */
  LiveLease grant(Claim claim, Terms terms, @Nullable Integer attempt) {
    return start(claim, terms, step.address, null, attempt);
  }

  /**
   * Grants it ahead of any waiter, with the extent of the lease or cool-down that this replaces.
   */
  LiveLease transfer(Claim claim, Terms terms) {
    LiveLease lease = start(claim, terms, null, null, null);
    working.ready.wentAhead(lease);
    return lease;
  }

  /** Grants it to a waiter that has been taken off the wait list. */
  LiveLease offer(Claim claim, Waiter waiter) {
    LiveLease lease = start(claim, waiter.getTerms(), waiter.getAddress(), waiter, null);
    working.ready.wentAhead(lease);
    return lease;
  }

  LiveLease start(
      Claim claim,
      Terms terms,
      @Nullable Address address,
      @Nullable Waiter waiter,
      @Nullable Integer attempt) {
    LiveLease lease = working.leases.start(claim, terms, address, waiter, attempt, step);
    if (!claim.shared()) {
      exclusive = lease;
      extent = claim;
    }
    return lease;
  }

  void renew(LiveLease lease) {
    working.leases.renew(lease, step);
  }

  /** Notes that a lease is written under. A transferred one can then no longer be claimed. */
  LiveLease use(LiveLease lease) {
    working.leases.stopAwaitingHolder(lease);
    return lease;
  }

  /** Ends a lease at its holder's wish, and lets in the next waiter unless it cools down. */
  Outcome release(LiveLease lease, @Nullable String reason, long coolDownMs) {
    end(lease, Cause.RELEASED, reason, coolDownMs);
    settle();
    return Outcomes.of(OutcomeKind.RELEASED, lease.token());
  }

  void end(LiveLease lease, Cause cause, @Nullable String reason, long coolDownMs) {
    exclusive = null;
    extent = Claim.plain(name);
    working.ended.add(lease, cause, step);
    Event event = working.leases.end(lease, cause, reason, step);
    working.ready.ended(lease.claim());
    // A task that has failed has nothing to cool down for, and can be retried or purged at once.
    boolean failed = working.tasks.leaseEnded(lease, cause, reason, coolDownMs, step);
    if (coolDownMs > 0 && !failed) {
      event.setCoolDownMs(coolDownMs);
      String principal = lease.terms().getPrincipal();
      extent = lease.claim();
      saveBlock(
          new Block(
              false, step.now + coolDownMs, lease.token(), principal, step.authenticated, ""));
    }
  }

  /** Ends a cool-down for a revoke or a transfer. */
  void endCoolDown(Block coolDown, Cause cause, @Nullable String reason) {
    Event event = step.eventByCaller(EventKind.COOL_DOWN_ENDED, name);
    event.setToken(coolDown.getToken());
    event.setCause(cause);
    event.setReason(reason);
    event.setSubtree(Outcomes.flag(extent.subtree()));
    removeBlock(coolDown);
    working.tasks.coolDownEnded(name, coolDown, step);
  }

  /**
   * Forgets a free resource's highest token, and removes its entries. Old tokens are still refused,
   * since only a live lease's passes, and new ones are still higher, since they are positions.
   */
  void purge() {
    step.usedUp(extent); // The deletes carry this step's token.
    working.ended.forget(name);
    continuePurge(new Block(true, step.now, step.position, step.principal, step.authenticated, ""));
  }

  private void continuePurge(Block purge) {
    boolean mustWait = block != null && step.rows.left() == 0;
    if (mustWait || !working.entries.purgeSome(name, purge, step)) {
      // It goes behind all else that is due, or many purges would keep expiries out of the sweep.
      purge.setDueAt(step.now);
      saveBlock(purge);
    } else if (block != null) {
      removeBlock(block);
    }
  }

  private void saveBlock(Block kept) {
    if (block == null) {
      working.addBlock(extent, kept);
    }
    block = kept;
    working.state.blocks().put(extent.key(0), kept);
  }

  private void removeBlock(Block over) {
    working.state.blocks().delete(extent.key(0));
    working.removeBlock(extent, over);
    block = null;
    extent = Claim.plain(name);
  }

  /** The caller's waiter with this ticket. One whose time is up lapses now, and is not revived. */
  @Nullable LiveWaiter waiter(String ticket) {
    LiveWaiter waiter = working.waiters.find(name, step.principal, ticket);
    if (waiter != null && hasLapsed(waiter)) {
      lapse(waiter);
      settle();
      return null;
    }
    return waiter;
  }

  /** Adds a waiter whose home is this resource. */
  LiveWaiter join(@Nullable Wanted target, Terms terms, long waitMs) {
    LiveWaiter waiter = working.waiters.join(name, target, terms, waitMs, step);
    working.ready.joined(waiter);
    return waiter;
  }

  void keepAlive(LiveWaiter waiter) {
    working.waiters.keepAlive(waiter, step);
  }

  void leave(LiveWaiter waiter) {
    working.waiters.leave(waiter);
    working.ready.left(waiter);
    for (Claim claim : waiter.claims) {
      if (!claim.name().equals(name) && working.obstacles.isIdle(claim.name())) {
        working.tasks.idle(claim.name());
      }
    }
  }

  void lapse(LiveWaiter waiter) {
    leave(waiter);
    Outcome notice = Outcomes.of(OutcomeKind.LAPSED);
    notice.setTicket(waiter.row.getTerms().getTicket());
    Obstacle obstacle = working.obstacles.of(waiter, step);
    step.notice(
        waiter.row.getAddress(), name, obstacle == null ? notice : obstacle.explain(notice, name));
  }

  private boolean hasLapsed(LiveWaiter waiter) {
    return WaitList.hasLapsed(waiter.row, step);
  }
}
