package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.RuleVersion.V2;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Limits;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.ResourceState;
import io.fencelog.state.Block;
import io.fencelog.state.EndedLease;
import io.fencelog.state.Terms;
import io.fencelog.state.Waiter;
import io.fencelog.state.Wanted;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The commands that start, extend, inspect and end leases. Each is given a resource that has been
 * settled, so any expiry or grant that was due has already happened.
 */
final class LeaseCommands {
  private final SpentTickets tickets;
  private final QuotaUsage usage;
  private final Obstacles obstacles;
  private final Waiters waiters;

  LeaseCommands(WorkingState working) {
    tickets = working.tickets;
    usage = working.usage;
    obstacles = working.obstacles;
    waiters = working.waiters;
  }

  Outcome acquire(Command command, Resource resource, Step step) {
    Outcome again = renewTicket(command, resource, step, OutcomeKind.GRANTED);
    if (again != null) {
      return again;
    }
    Cause spent = tickets.endOf(resource.name, command.getTicket(), step);
    if (spent != null) {
      return Outcomes.leaseEnded(spent);
    }
    Obstacle obstacle = inTheWay(command, resource.name, step);
    long waitMs = requireNonNullElse(command.getWaitMs(), 0L);
    if (obstacle != null && waitMs == 0) {
      return obstacle.refusal(resource.name);
    }
    Outcome overQuota = overQuota(1, step);
    if (overQuota != null) {
      return overQuota;
    }
    if (obstacle == null) {
      return grant(command, resource, step);
    }
    if (isFull(resource.name, step)) {
      return obstacle.explain(Outcomes.refused(Code.QUEUE_FULL), resource.name);
    }
    Claim claim = Claim.of(command, resource.name);
    Wanted target =
        claim.shared() || claim.subtree()
            ? new Wanted(List.of(), claim.shared(), claim.subtree())
            : null;
    return queued(resource.join(target, terms(command, step), waitMs).row, step);
  }

  /** What keeps one of an acquire's resources from being granted now, or null. */
  @Nullable Obstacle inTheWay(Command acquire, String name, Step step) {
    var owner = new Owner(step.principal, acquire.getHolder());
    return obstacles.of(Claim.of(acquire, name), owner, step);
  }

  /** Whether a resource has as many waiters as it may. */
  boolean isFull(String name, Step step) {
    return waiters.countFor(name) >= step.configuration.limits().getMaxWaiters();
  }

  /** The refusal if the caller may not have this many more leases, or null. */
  @Nullable Outcome overQuota(int leases, Step step) {
    return usage.refusal(leases, step.principal, leases, step);
  }

  /** Why one resource of a list cannot be granted now, or null if it can. */
  @Nullable Outcome obstacle(Command command, Resource listed, Step step) {
    Obstacle obstacle = inTheWay(command, listed.name, step);
    return obstacle != null ? obstacle.refusal(listed.name) : spent(command, listed.name, step);
  }

  /** The refusal if a ticket has had its one grant of a listed resource, or null. */
  @Nullable Outcome spent(Command command, String listed, Step step) {
    Cause spent = step.since(V2) ? tickets.endOf(listed, command.getTicket(), step) : null;
    return spent == null ? null : Outcomes.leaseEnded(spent);
  }

  static Outcome grant(Command command, Resource free, Step step) {
    return free.grant(Claim.of(command, free.name), terms(command, step), null)
        .describeWithHolder(OutcomeKind.GRANTED, step);
  }

  Outcome renew(Command command, Resource resource, Step step) {
    if (command.getToken() == null) {
      Outcome outcome = renewTicket(command, resource, step, OutcomeKind.RENEWED);
      return outcome != null ? outcome : Outcomes.refused(Code.UNKNOWN_TICKET);
    }
    Outcome refusal = resource.checkToken(command.getToken(), command.getHolder());
    if (refusal != null) {
      return refusal;
    }
    LiveLease lease = requireNonNull(resource.lease(command.getToken()));
    resource.renew(lease);
    return lease.describe(OutcomeKind.RENEWED, step);
  }

  /**
   * Renews the lease, or keeps alive the waiter, that a ticket has led to. Returns a refusal if
   * that lease has ended, and null if the ticket is unknown.
   */
  static @Nullable Outcome renewTicket(
      Command command, Resource resource, Step step, OutcomeKind kind) {
    LiveLease lease = resource.leaseOf(command.getTicket());
    if (lease != null) {
      Outcome refusal = resource.checkToken(lease.token(), command.getHolder());
      refusal = refusal != null ? refusal : otherKind(command, lease.claim());
      if (refusal != null) {
        return refusal;
      }
      resource.renew(lease);
      return lease.describeWithHolder(kind, step);
    }
    LiveWaiter waiter = resource.waiter(command.getTicket());
    return waiter != null
        ? keepAlive(command, resource, waiter, step)
        : endOfTicket(command, resource, step);
  }

  static Outcome keepAlive(Command command, Resource home, LiveWaiter waiter, Step step) {
    Outcome refusal = otherKind(command, waiter.claims.get(0));
    if (refusal != null) {
      return refusal;
    }
    home.keepAlive(waiter);
    return queued(waiter.row, step);
  }

  /**
   * The refusal for an acquire that repeats a ticket but asks for another claim, or null. A reader
   * that asked again to be exclusive would otherwise be told GRANTED while others still read.
   */
  static @Nullable Outcome otherKind(Command command, Claim ofTicket) {
    return switch (command.getKind()) {
      case ACQUIRE, ACQUIRE_ANY, ACQUIRE_ALL ->
          Claim.of(command, ofTicket.name()).equals(ofTicket)
              ? null
              : Outcomes.refused(
                  Code.INVALID, "ticket was used with another shared or subtree: use a new one");
      default -> null;
    };
  }

  Outcome release(Command command, Resource resource, Step step) {
    Long token = command.getToken();
    if (token == null) {
      LiveLease lease = resource.leaseOf(command.getTicket());
      if (lease == null) {
        return withdraw(command, resource, step);
      }
      token = lease.token();
    }
    Outcome refusal = resource.checkToken(token, command.getHolder());
    if (refusal != null) {
      return refusal;
    }
    LiveLease lease = requireNonNull(resource.lease(token));
    long coolDownMs = requireNonNullElse(command.getCoolDownMs(), 0L);
    return coolDownMs > 0 && lease.claim().shared()
        ? Outcomes.refused(Code.INVALID, "a shared lease cannot be released with a cool-down")
        : resource.release(lease, command.getReason(), coolDownMs);
  }

  private Outcome withdraw(Command command, Resource resource, Step step) {
    LiveWaiter waiter = resource.waiter(command.getTicket());
    if (waiter != null) {
      resource.leave(waiter);
    }
    // The acquire may still be in flight. If it were granted later, nobody would use the lease.
    tickets.cancel(resource.name, command.getTicket(), step);
    Outcome ended = endOfTicket(command, resource, step);
    return ended != null ? ended : Outcomes.of(OutcomeKind.WITHDRAWN);
  }

  /** Describes a resource, which for a token that is used beneath a subtree's root is that root. */
  Outcome inspect(Command command, Resource resource, Step step) {
    Long token = command.getToken();
    Outcome refusal = token == null ? null : resource.checkToken(token, command.getHolder());
    if (refusal != null) {
      return refusal;
    }
    String asked = command.getResource();
    LiveLease lease = token == null ? resource.covering() : resource.lease(token);
    Outcome outcome;
    if (lease != null) {
      outcome = lease.describeWithHolder(OutcomeKind.INSPECTED, step);
      // Without a token, one lease among several says nothing of when the resource may be free.
      boolean isTheOne = token != null || !lease.claim().shared();
      outcome.setState(isTheOne ? LeaseTimeline.state(lease.row(), step.now) : ResourceState.HELD);
      outcome.setBlockedBy(lease.claim().name().equals(asked) ? null : lease.claim().name());
    } else {
      outcome = Outcomes.of(OutcomeKind.INSPECTED);
      Obstacle block = obstacles.heldAgainst(Claim.plain(asked), step);
      outcome.setState(block == null ? ResourceState.FREE : ResourceState.HELD);
      outcome = block == null ? outcome : block.explain(outcome, asked);
      EndedLease ended = resource.ended();
      if (ended != null) {
        outcome.setToken(ended.getToken());
        outcome.setCause(Cause.valueOf(ended.getCause()));
      }
    }
    outcome.setWaiters(waiters.countFor(asked));
    return outcome;
  }

  Outcome revoke(Command command, Resource resource) {
    Long token = command.getIfToken();
    Outcome refusal = token == null ? null : resource.checkToken(token);
    if (refusal != null) {
      return refusal;
    }
    LiveLease lease = token == null ? resource.exclusive() : resource.lease(token);
    Block coolDown = resource.coolDown();
    if (lease != null) {
      resource.end(lease, Cause.REVOKED, command.getReason(), 0);
      resource.settle();
      return Outcomes.of(OutcomeKind.REVOKED, lease.token());
    }
    if (coolDown != null) {
      resource.endCoolDown(coolDown, Cause.REVOKED, command.getReason());
      resource.settle();
      return Outcomes.of(OutcomeKind.REVOKED, coolDown.getToken());
    }
    LiveLease shared = resource.covering();
    return shared != null && shared.claim().name().equals(resource.name)
        ? Outcomes.refused(Code.INVALID, "revoking a shared lease needs ifToken")
        : Outcomes.refused(Code.NOT_FOUND);
  }

  Outcome transfer(Command command, Resource resource, Step step) {
    Outcome refusal =
        command.getIfToken() == null ? null : resource.checkToken(command.getIfToken());
    if (refusal != null) {
      return refusal;
    }
    Claim extent = resource.extent();
    if (!step.mayGrant(extent)) {
      return Outcomes.refused(Code.TRY_AGAIN);
    }
    LiveLease old = resource.exclusive();
    Block coolDown = resource.coolDown();
    String replaced =
        old != null
            ? old.terms().getPrincipal()
            : coolDown != null ? coolDown.getPrincipal() : null;
    // If a lease or cool-down is being replaced, nothing else can conflict with its extent.
    Obstacle obstacle = replaced == null ? obstacles.holdingOrQuarantine(extent, step) : null;
    if (obstacle != null) {
      return obstacle.refusal(resource.name);
    }
    Terms terms = terms(command, step);
    String principal = terms.getPrincipal();
    refusal =
        usage.refusal(
            replaced == null ? 1 : 0, principal, principal.equals(replaced) ? 0 : 1, step);
    if (refusal != null) {
      return refusal;
    }
    if (old != null) {
      resource.end(old, Cause.TRANSFERRED, command.getReason(), 0);
    } else if (coolDown != null) {
      resource.endCoolDown(coolDown, Cause.TRANSFERRED, command.getReason());
    }
    return resource.transfer(extent, terms).describeWithHolder(OutcomeKind.TRANSFERRED, step);
  }

  static @Nullable Outcome endOfTicket(Command command, Resource resource, Step step) {
    EndedLease ended = resource.ended();
    return ended != null
            && command.getTicket().equals(ended.getTicket())
            && step.principal.equals(ended.getPrincipal())
        ? Outcomes.leaseEnded(Cause.valueOf(ended.getCause()))
        : null;
  }

  static Terms terms(Command command, Step step) {
    Limits limits = step.configuration.limits();
    return new Terms(
        command.getHolder(),
        requireNonNullElse(command.getPrincipal(), step.principal),
        step.authenticated,
        command.getTicket(),
        requireNonNullElse(command.getTtlMs(), limits.getDefaultTtlMs()),
        requireNonNullElse(command.getGraceMs(), limits.getDefaultGraceMs()),
        command.getMaxHoldMs());
  }

  static Outcome queued(Waiter waiter, Step step) {
    Outcome outcome = Outcomes.of(OutcomeKind.QUEUED);
    outcome.setRemainingMs(waiter.getWaitUntil() - step.now);
    return outcome;
  }
}
