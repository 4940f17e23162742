package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.RuleVersion.V2;
import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.schemas.Protocol;
import io.fencelog.state.Address;
import io.fencelog.state.Block;
import io.fencelog.state.EndedLease;
import io.fencelog.state.Lease;
import io.fencelog.state.Terms;
import io.fencelog.state.Waiter;
import org.jspecify.annotations.Nullable;

/**
 * One resource during one step: its lease, its queue, and every way in which they change.
 *
 * <p>Three promises are kept here. <b>Tokens rise</b>, because {@link #grant} uses the step's
 * position, and at most once in a step. There is <b>one holder</b>, because there is one lease row
 * and a grant needs it empty. There is <b>no stale write</b>, because {@link #checkToken} lets only
 * that row's token through.
 */
final class Resource {
  static final long NEVER = Long.MAX_VALUE;

  /** Where a change of a resource is recorded. */
  record Ledgers(
      State state, SpentTickets tickets, QuotaUsage usage, Tasks tasks, EntryCommands entries) {}

  final String name;
  final long dueWhenOpened;
  final @Nullable HandOver handOverWhenOpened;

  private final Ledgers ledgers;
  private final State state;
  private final Step step;
  private final long quarantinedUntil;
  private @Nullable Lease lease;

  /** A cool-down or a purge. There is never one beside a lease. */
  private @Nullable Block block;

  /** Null when there are no waiters: the queue is never empty. */
  private @Nullable WaitList queue;

  Resource(
      String name, Ledgers ledgers, @Nullable WaitList queue, long quarantinedUntil, Step step) {
    this.quarantinedUntil = quarantinedUntil;
    this.name = name;
    this.ledgers = ledgers;
    this.state = ledgers.state();
    this.queue = queue;
    this.step = step;
    this.lease = state.leases().get(name);
    this.block = state.blocks().get(name);
    this.dueWhenOpened = due(lease, block, queue, quarantinedUntil);
    this.handOverWhenOpened = HandOver.of(name, lease);
  }

  /** The next log time at which a resource changes without a command, or {@link #NEVER}. */
  static long due(
      @Nullable Lease lease,
      @Nullable Block block,
      @Nullable WaitList queue,
      long quarantinedUntil) {
    long lapse = queue == null ? NEVER : queue.nextLapseAt();
    if (block != null) {
      return Math.min(lapse, block.getDueAt());
    }
    if (lease == null) {
      return queue == null ? NEVER : Math.min(lapse, quarantinedUntil);
    }
    long warning = lease.getAtRisk() ? NEVER : Leases.atRiskAt(lease);
    return Math.min(lapse, Math.min(warning, Leases.expiresAt(lease)));
  }

  long due() {
    return due(lease, block, queue, quarantinedUntil);
  }

  @Nullable Block block() {
    return block;
  }

  @Nullable Block coolDown() {
    return block == null || block.getPurging() ? null : block;
  }

  @Nullable Lease lease() {
    return lease;
  }

  @Nullable WaitList queue() {
    return queue;
  }

  int waiters() {
    return queue == null ? 0 : queue.size();
  }

  @Nullable EndedLease ended() {
    return state.ended().get(name);
  }

  /**
   * Applies the changes that have fallen due. It expires the lease or marks it at risk, ends a
   * cool-down or goes on with a purge, drops lapsed waiters, and then grants a free resource to the
   * first remaining waiter. Once the step has used up its allowance of lapses, a lapsed waiter
   * keeps its place and blocks the queue until a later step.
   */
  void settle() {
    if (lease != null && step.now >= Leases.expiresAt(lease)) {
      end(lease, Leases.causeOfExpiry(lease), null);
    } else if (lease != null && !lease.getAtRisk() && step.now >= Leases.atRiskAt(lease)) {
      lease.setAtRisk(true);
      state.leases().put(name, lease);
      announce(EventKind.AT_RISK, lease);
    } else if (block != null && block.getPurging()) {
      goOnPurging(block);
    } else if (block != null && step.now >= block.getDueAt()) {
      unblock(block);
    }
    while (queue != null && hasLapsed(queue.nextToLapse()) && step.takeLapse()) {
      lapse(queue.nextToLapse());
    }
    if (queue != null && !isTaken() && !grantedInThisStep() && !hasLapsed(queue.first())) {
      Waiter waiter = queue.first();
      leave(waiter);
      Lease offered = grant(waiter.getTerms(), waiter.getAddress(), waiter, null);
      Outcome notice = Outcomes.of(OutcomeKind.OFFERED, offered.getToken());
      notice.setTicket(waiter.getTerms().getTicket());
      if (step.since(V2)) {
        // With the terms, the waiter can bound its deadline, and so start work before it confirms.
        notice.setRemainingMs(Leases.deadlineFrom(offered, step.now) - step.now);
        notice.setTtlMs(offered.getTerms().getTtlMs());
        notice.setGraceMs(offered.getTerms().getGraceMs());
      }
      step.notice(waiter.getAddress(), name, notice);
    }
  }

  private boolean hasLapsed(Waiter waiter) {
    return WaitList.hasLapsed(waiter, step);
  }

  private void lapse(Waiter waiter) {
    leave(waiter);
    Outcome notice = nameHolder(Outcomes.of(OutcomeKind.LAPSED));
    notice.setTicket(waiter.getTerms().getTicket());
    step.notice(waiter.getAddress(), name, notice);
  }

  /** The caller's waiter with this ticket. One whose time is up lapses now, and is not revived. */
  @Nullable Waiter waiter(String ticket) {
    Waiter waiter = queue == null ? null : queue.find(step.principal, ticket);
    if (waiter != null && hasLapsed(waiter)) {
      lapse(waiter);
      settle();
      return null;
    }
    return waiter;
  }

  /**
   * Whether it has a live lease, is cooling down or being purged, or is quarantined because a lease
   * may have survived a restore.
   */
  boolean isTaken() {
    return lease != null || block != null || step.now < quarantinedUntil;
  }

  /** Whether it is neither taken nor awaited. */
  boolean isIdle() {
    return !isTaken() && queue == null;
  }

  boolean grantedInThisStep() {
    return step.granted.contains(name);
  }

  /** Whether it may be granted to a newcomer, who must not overtake a waiter. */
  boolean isFree() {
    return isIdle() && !grantedInThisStep();
  }

  /**
   * Starts a lease. Until it is renewed, a lease granted to a waiter lasts only until that waiter's
   * next sign of life was due. Dead waiters therefore time out concurrently, and any number of them
   * delay the queue by at most one waiter timeout.
   *
   * @param attempt the number of the task's attempt, if this grant is one
   */
  Lease grant(
      Terms terms, @Nullable Address address, @Nullable Waiter waiter, @Nullable Integer attempt) {
    if (isTaken() || !step.granted.add(name)) {
      throw new AssertionError("a second grant of " + name + " at " + step.position);
    }
    var granted =
        new Lease(
            step.position, terms, step.now, step.now, 0L, waiter == null, false, false, address);
    granted.setAwaitsHolder(terms.getTicket() == null); // Only a transfer has no ticket.
    granted.setDeadline(
        waiter == null ? Leases.deadlineFrom(granted, step.now) : waiter.getAliveUntil());
    state.leases().put(name, granted);
    ledgers.usage().count(terms.getPrincipal(), 1);
    announce(EventKind.GRANTED, granted).setAttempt(attempt);
    lease = granted;
    return granted;
  }

  void renew(Lease live) {
    if (live.getConfirmed()) {
      step.observer.renewed(step.now - live.getRenewedAt(), live.getTerms().getTtlMs());
    }
    boolean recovered = live.getAtRisk();
    live.setConfirmed(true);
    live.setAtRisk(false);
    live.setAwaitsHolder(false);
    live.setRenewedAt(step.now);
    live.setDeadline(Leases.deadlineFrom(live, step.now));
    live.setAddress(step.address);
    state.leases().put(name, live);
    if (recovered) {
      announce(EventKind.RECOVERED, live);
    }
  }

  /**
   * The live lease, for a write. A transferred one is then in use, and can no longer be claimed.
   */
  Lease use() {
    Lease live = requireNonNull(lease);
    stopAwaitingHolder(live);
    return live;
  }

  void stopAwaitingHolder(Lease live) {
    if (live.getAwaitsHolder()) {
      live.setAwaitsHolder(false);
      state.leases().put(name, live);
    }
  }

  /** Ends the lease at its holder's wish, and lets in the next waiter unless it cools down. */
  Outcome release(Lease live, @Nullable String reason, long coolDownMs) {
    end(live, Cause.RELEASED, reason, coolDownMs);
    settle();
    return Outcomes.of(OutcomeKind.RELEASED, live.getToken());
  }

  void end(Lease live, Cause cause, @Nullable String reason) {
    end(live, cause, reason, 0);
  }

  private void end(Lease live, Cause cause, @Nullable String reason, long coolDownMs) {
    Terms terms = live.getTerms();
    lease = null;
    state.leases().delete(name);
    ledgers.usage().count(terms.getPrincipal(), -1);
    ledgers.tickets().leaseEnded(name, terms, cause, step);
    state
        .ended()
        .put(
            name,
            new EndedLease(live.getToken(), cause.name(), terms.getPrincipal(), terms.getTicket()));

    EventKind kind =
        switch (cause) {
          case RELEASED -> EventKind.RELEASED;
          case REVOKED -> EventKind.REVOKED;
          case TRANSFERRED -> EventKind.TRANSFERRED;
          default -> EventKind.EXPIRED;
        };
    Event event = step.event(kind, name, live);
    event.setCause(cause);
    event.setReason(reason);
    if (kind == EventKind.REVOKED || kind == EventKind.TRANSFERRED) {
      event.setActor(step.principal);
      event.setAuthenticated(step.authenticated);
    }
    if (cause != Cause.RELEASED) {
      Outcome notice = Outcomes.of(OutcomeKind.ENDED, live.getToken());
      notice.setCause(cause);
      notice.setReason(reason);
      step.notice(live.getAddress(), name, notice);
    }
    // A task that has failed has nothing to cool down for, and can be retried or purged at once.
    boolean failed = ledgers.tasks().leaseEnded(name, live, cause, reason, coolDownMs, step);
    if (coolDownMs > 0 && !failed) {
      event.setCoolDownMs(coolDownMs);
      ledgers.usage().count(terms.getPrincipal(), 1);
      block =
          new Block(
              false,
              step.now + coolDownMs,
              live.getToken(),
              terms.getPrincipal(),
              step.authenticated,
              "");
      state.blocks().put(name, block);
    }
  }

  /** Ends a cool-down for a revoke or a transfer. */
  void cutShort(Block coolDown, Cause cause, @Nullable String reason) {
    unblock(coolDown);
    Event event = step.eventByCaller(EventKind.COOL_DOWN_ENDED, name);
    event.setToken(coolDown.getToken());
    event.setCause(cause);
    event.setReason(reason);
    ledgers.tasks().coolDownEnded(name, coolDown, step);
  }

  /**
   * Forgets a free resource's highest token, and removes its entries. Old tokens are still refused,
   * since only a live lease's passes, and new ones are still higher, since they are positions.
   */
  void purge() {
    step.granted.add(name); // The deletes carry this step's token.
    state.ended().delete(name);
    goOnPurging(new Block(true, step.now, step.position, step.principal, step.authenticated, ""));
  }

  private void goOnPurging(Block purge) {
    boolean mustWait = block != null && step.rows.left() == 0;
    if (mustWait || !ledgers.entries().purgeSome(name, purge, step)) {
      // It goes behind all else that is due, or many purges would keep expiries out of the sweep.
      purge.setDueAt(step.now);
      block = purge;
      state.blocks().put(name, purge);
    } else if (block != null) {
      unblock(block);
    }
  }

  private void unblock(Block over) {
    block = null;
    state.blocks().delete(name);
    ledgers.usage().count(over.getPrincipal(), over.getPurging() ? 0 : -1);
  }

  /** The fencing check. Returns null for the live lease's token, and a refusal for any other. */
  @Nullable Outcome checkToken(long token) {
    if (lease != null && lease.getToken() == token) {
      return null;
    }
    EndedLease ended = lease == null ? ended() : null;
    if (ended != null && ended.getToken() == token) {
      return leaseEnded(Cause.valueOf(ended.getCause()));
    }
    long highest = lease != null ? lease.getToken() : ended != null ? ended.getToken() : 0;
    return Outcomes.refused(token < highest ? Code.STALE_TOKEN : Code.UNKNOWN_TOKEN);
  }

  /** As {@link #checkToken(long)}, but the principal and any given holder must match too. */
  @Nullable Outcome checkToken(long token, @Nullable String holder) {
    Outcome refusal = checkToken(token);
    if (refusal != null || lease == null) {
      return refusal;
    }
    Terms terms = lease.getTerms();
    boolean own =
        terms.getPrincipal().equals(step.principal)
            && (holder == null || holder.equals(terms.getHolder()));
    return own ? null : Outcomes.refused(Code.FORBIDDEN);
  }

  static Outcome leaseEnded(Cause cause) {
    Outcome refusal = Outcomes.refused(Code.LEASE_ENDED);
    refusal.setCause(cause);
    return refusal;
  }

  /** Adds the current holder and its remaining time to an outcome, but not its token. */
  Outcome nameHolder(Outcome outcome) {
    if (lease != null) {
      outcome.setHolder(lease.getTerms().getHolder());
      outcome.setRemainingMs(Leases.remainingMs(lease, step.now));
    } else if (block != null) {
      outcome.setHolder(block.getPurging() ? Protocol.PURGE_HOLDER : Protocol.COOL_DOWN_HOLDER);
      outcome.setRemainingMs(Math.max(0, block.getDueAt() - step.now));
    } else if (isTaken()) {
      outcome.setHolder("(quarantine after a restore)");
      outcome.setRemainingMs(quarantinedUntil - step.now);
    }
    return outcome;
  }

  Waiter join(Terms terms, long waitMs) {
    if (queue == null) {
      queue = new WaitList(name, state.waiters(), ledgers.usage());
    }
    return queue.join(terms, waitMs, step);
  }

  void keepAlive(Waiter waiter) {
    requireNonNull(queue).keepAlive(waiter, step);
  }

  void leave(Waiter waiter) {
    requireNonNull(queue).leave(waiter);
    queue = queue.size() == 0 ? null : queue;
  }

  private Event announce(EventKind kind, Lease live) {
    Event event = step.event(kind, name, live);
    event.setRemainingMs(Leases.remainingMs(live, step.now));
    event.setGraceMs(Leases.graceMs(live));
    return event;
  }
}
