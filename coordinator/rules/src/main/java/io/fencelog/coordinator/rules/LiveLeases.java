package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.state.Address;
import io.fencelog.state.Lease;
import io.fencelog.state.Terms;
import io.fencelog.state.Waiter;
import java.util.Map;
import java.util.TreeMap;
import java.util.TreeSet;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Each change in the life of a lease: its row, its events, and the indexes and counts of leases.
 *
 * <p>Two promises are kept in {@link #start}. <b>Tokens rise</b>, because a token is the step's
 * position, and a step makes no two grants that conflict. <b>No two live leases conflict</b>,
 * because every grant passes through there, and needs nothing to be in its way.
 */
final class LiveLeases {
  private final Table<Lease> rows;
  private final ConflictIndex conflicts;
  private final QuotaUsage usage;
  private final LeaseCounts counts;

  /** A shared lease is scheduled under its own key, since a resource may have very many. */
  private final Schedule schedule;

  private final TreeSet<HandOver> handOvers = new TreeSet<>(HandOver.ORDER);

  /** The tokens of shared leases, by resource, principal, ticket and token. */
  private final TreeMap<String, Long> sharedByTicket = new TreeMap<>();

  LiveLeases(
      Table<Lease> rows,
      ConflictIndex conflicts,
      QuotaUsage usage,
      LeaseCounts counts,
      Schedule schedule) {
    this.rows = rows;
    this.conflicts = conflicts;
    this.usage = usage;
    this.counts = counts;
    this.schedule = schedule;
  }

  /** Takes in the stored leases, and shows each to the caller. */
  void load(Consumer<LiveLease> visitor) {
    rows.load(
        (key, row) -> {
          var lease = new LiveLease(Claim.ofKey(key), row);
          add(lease);
          visitor.accept(lease);
        });
  }

  /** The lease with this claim. The token tells shared leases apart, and is otherwise ignored. */
  @Nullable LiveLease get(Claim claim, long token) {
    Lease row = rows.get(claim.key(token));
    return row == null ? null : new LiveLease(claim, row);
  }

  @Nullable LiveLease get(String key) {
    Lease row = rows.get(key);
    return row == null ? null : new LiveLease(Claim.ofKey(key), row);
  }

  @Nullable LiveLease shared(String name, long token) {
    if (sharedByTicket.isEmpty()) {
      return null;
    }
    LiveLease found = get(new Claim(name, true, false), token);
    return found != null ? found : get(new Claim(name, true, true), token);
  }

  @Nullable LiveLease shared(String name, String principal, String ticket) {
    if (sharedByTicket.isEmpty()) {
      return null;
    }
    String prefix = ticketPrefix(name, principal, ticket);
    Map.Entry<String, Long> first = sharedByTicket.ceilingEntry(prefix);
    return first != null && first.getKey().startsWith(prefix)
        ? shared(name, first.getValue())
        : null;
  }

  /** The resource of this holder's oldest unclaimed transfer. Its lease may have expired since. */
  @Nullable String handedTo(String principal, String holder) {
    HandOver first = handOvers.ceiling(new HandOver(principal, holder, 0, ""));
    return first != null && first.principal().equals(principal) && first.holder().equals(holder)
        ? first.resource()
        : null;
  }

  /**
   * Starts a lease. Until it is renewed, a lease granted to a waiter lasts only until that waiter's
   * next sign of life was due. Dead waiters therefore time out concurrently, and any number of them
   * delay the queue by at most one waiter timeout.
   *
   * @param attempt the number of the task's attempt, if this grant is one
   */
  LiveLease start(
      Claim claim,
      Terms terms,
      @Nullable Address address,
      @Nullable Waiter waiter,
      @Nullable Integer attempt,
      Step step) {
    if (conflicts.inTheWayOf(claim) != null || !step.mayGrant(claim)) {
      throw new AssertionError("a conflicting grant of " + claim + " at " + step.position);
    }
    step.granted(claim);
    var row =
        new Lease(
            step.position, terms, step.now, step.now, 0L, waiter == null, false, false, address);
    row.setAwaitsHolder(terms.getTicket() == null); // Only a transfer has no ticket.
    row.setDeadline(
        waiter == null ? LeaseTimeline.deadlineFrom(row, step.now) : waiter.getAliveUntil());
    var lease = new LiveLease(claim, row);
    rows.put(lease.key(), row);
    add(lease);
    announce(claim.shared() ? EventKind.GRANTED_SHARED : EventKind.GRANTED, lease, step)
        .setAttempt(attempt);
    return lease;
  }

  void renew(LiveLease lease, Step step) {
    Lease row = lease.row();
    if (row.getConfirmed()) {
      step.observer.renewed(step.now - row.getRenewedAt(), lease.terms().getTtlMs());
    }
    boolean recovered = row.getAtRisk();
    change(
        lease,
        () -> {
          row.setConfirmed(true);
          row.setAtRisk(false);
          row.setAwaitsHolder(false);
          row.setRenewedAt(step.now);
          row.setDeadline(LeaseTimeline.deadlineFrom(row, step.now));
          row.setAddress(step.address);
        });
    if (recovered) {
      announce(EventKind.RECOVERED, lease, step);
    }
  }

  void markAtRisk(LiveLease lease, Step step) {
    change(lease, () -> lease.row().setAtRisk(true));
    announce(EventKind.AT_RISK, lease, step);
  }

  /**
   * Stops offering a transferred lease to its new holder, who has begun to use it or no longer can.
   */
  void stopAwaitingHolder(LiveLease lease) {
    if (lease.row().getAwaitsHolder()) {
      change(lease, () -> lease.row().setAwaitsHolder(false));
    }
  }

  /** Removes a lease and tells its holder. Returns the event, for the caller to add to. */
  Event end(LiveLease lease, Cause cause, @Nullable String reason, Step step) {
    rows.delete(lease.key());
    conflicts.remove(lease.claim(), lease.token(), Owner.of(lease.terms()));
    usage.count(lease.terms().getPrincipal(), -1);
    track(lease, -1);
    if (lease.claim().shared()) {
      sharedByTicket.remove(ticketKey(lease));
    }
    if (lease.token() == step.position) {
      step.usedUp(lease.claim());
    }

    EventKind kind =
        switch (cause) {
          case RELEASED -> EventKind.RELEASED;
          case REVOKED -> EventKind.REVOKED;
          case TRANSFERRED -> EventKind.TRANSFERRED;
          default -> EventKind.EXPIRED;
        };
    Event event = step.event(kind, lease);
    event.setCause(cause);
    event.setReason(reason);
    if (kind == EventKind.REVOKED || kind == EventKind.TRANSFERRED) {
      event.setActor(step.principal);
      event.setAuthenticated(step.authenticated);
    }
    if (cause != Cause.RELEASED) {
      Outcome notice = Outcomes.of(OutcomeKind.ENDED, lease.token());
      notice.setCause(cause);
      notice.setReason(reason);
      step.notice(lease.row().getAddress(), lease.claim().name(), notice);
    }
    return event;
  }

  private void add(LiveLease lease) {
    conflicts.add(lease.claim(), lease.token(), Owner.of(lease.terms()));
    usage.count(lease.terms().getPrincipal(), 1);
    track(lease, 1);
    if (lease.claim().shared()) {
      sharedByTicket.put(ticketKey(lease), lease.token());
    }
  }

  private void change(LiveLease lease, Runnable edit) {
    track(lease, -1);
    edit.run();
    track(lease, 1);
    rows.put(lease.key(), lease.row());
  }

  /** Adds a lease to all that depends on its times and phase, or takes it out if the sign is -1. */
  private void track(LiveLease lease, int sign) {
    counts.count(lease.key(), lease.row(), sign);
    HandOver handOver = HandOver.of(lease.claim().name(), lease.row());
    if (handOver != null && sign > 0) {
      handOvers.add(handOver);
    } else if (handOver != null) {
      handOvers.remove(handOver);
    }
    if (lease.claim().shared()) {
      long due = LeaseTimeline.nextChangeAt(lease.row());
      schedule.move(lease.key(), sign > 0 ? Schedule.NEVER : due, sign > 0 ? due : Schedule.NEVER);
    }
  }

  private static String ticketKey(LiveLease shared) {
    Terms terms = shared.terms();
    String ticket = requireNonNull(terms.getTicket());
    return ticketPrefix(shared.claim().name(), terms.getPrincipal(), ticket) + shared.token();
  }

  private static String ticketPrefix(String name, String principal, String ticket) {
    return State.key(State.key(name, principal), State.key(ticket, ""));
  }

  private static Event announce(EventKind kind, LiveLease lease, Step step) {
    Event event = step.event(kind, lease);
    event.setRemainingMs(LeaseTimeline.remainingMs(lease.row(), step.now));
    event.setGraceMs(LeaseTimeline.graceMs(lease.row()));
    return event;
  }
}
