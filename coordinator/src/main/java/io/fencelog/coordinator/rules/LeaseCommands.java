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
import io.fencelog.state.Lease;
import io.fencelog.state.Terms;
import io.fencelog.state.Waiter;
import org.jspecify.annotations.Nullable;

/**
 * The commands that start, extend, inspect and end leases. Each is given a resource that has been
 * settled, so any expiry or grant that was due has already happened.
 */
final class LeaseCommands {
  private final SpentTickets tickets;

  private final QuotaUsage usage;

  LeaseCommands(SpentTickets tickets, QuotaUsage usage) {
    this.usage = usage;
    this.tickets = tickets;
  }

  Outcome acquire(Command command, Resource resource, Step step) {
    Outcome again = renewTicket(command, resource, step, OutcomeKind.GRANTED);
    if (again != null) {
      return again;
    }
    Cause spent = tickets.endOf(resource.name, command.getTicket(), step);
    if (spent != null) {
      return Resource.leaseEnded(spent);
    }
    long waitMs = requireNonNullElse(command.getWaitMs(), 0L);
    if (!resource.isFree() && waitMs == 0) {
      return busy(resource);
    }
    Outcome overQuota = overQuota(1, step);
    if (overQuota != null) {
      return overQuota;
    }
    if (resource.isFree()) {
      return grant(command, resource, step);
    }
    if (resource.waiters() >= step.configuration.limits().getMaxWaiters()) {
      return resource.nameHolder(Outcomes.refused(Code.QUEUE_FULL));
    }
    return queued(resource.join(terms(command, step), waitMs), step);
  }

  /** The refusal if the caller may not have this many more leases, or null. */
  @Nullable Outcome overQuota(int leases, Step step) {
    return usage.refusal(leases, step.principal, leases, step);
  }

  /** Why one resource of a list cannot be granted now, or null if it can. */
  @Nullable Outcome obstacle(Command command, Resource listed, Step step) {
    if (!listed.isFree()) {
      return busy(listed);
    }
    Cause spent = step.since(V2) ? tickets.endOf(listed.name, command.getTicket(), step) : null;
    return spent == null ? null : Resource.leaseEnded(spent);
  }

  static Outcome grant(Command command, Resource free, Step step) {
    Lease lease = free.grant(terms(command, step), step.address, null, null);
    return free.nameHolder(describe(OutcomeKind.GRANTED, lease, step));
  }

  /** The refusal for a resource that is not free. */
  static Outcome busy(Resource resource) {
    return resource.nameHolder(Outcomes.refused(resource.isTaken() ? Code.HELD : Code.TRY_AGAIN));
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
    Lease lease = requireNonNull(resource.lease());
    resource.renew(lease);
    return describe(OutcomeKind.RENEWED, lease, step);
  }

  /**
   * Renews the lease, or keeps alive the waiter, that a ticket has led to. Returns a refusal if
   * that lease has ended, and null if the ticket is unknown.
   */
  static @Nullable Outcome renewTicket(
      Command command, Resource resource, Step step, OutcomeKind kind) {
    Lease lease = leaseOfTicket(command, resource, step);
    if (lease != null) {
      Outcome refusal = resource.checkToken(lease.getToken(), command.getHolder());
      if (refusal != null) {
        return refusal;
      }
      resource.renew(lease);
      return resource.nameHolder(describe(kind, lease, step));
    }
    Waiter waiter = resource.waiter(command.getTicket());
    if (waiter != null) {
      resource.keepAlive(waiter);
      return queued(waiter, step);
    }
    return endOfTicket(command, resource, step);
  }

  Outcome release(Command command, Resource resource, Step step) {
    Long token = command.getToken();
    if (token == null) {
      Lease lease = leaseOfTicket(command, resource, step);
      if (lease == null) {
        return withdraw(command, resource, step);
      }
      token = lease.getToken();
    }
    Outcome refusal = resource.checkToken(token, command.getHolder());
    if (refusal != null) {
      return refusal;
    }
    long coolDownMs = requireNonNullElse(command.getCoolDownMs(), 0L);
    return resource.release(requireNonNull(resource.lease()), command.getReason(), coolDownMs);
  }

  private Outcome withdraw(Command command, Resource resource, Step step) {
    Waiter waiter = resource.waiter(command.getTicket());
    if (waiter != null) {
      resource.leave(waiter);
    }
    // The acquire may still be in flight. If it were granted later, nobody would use the lease.
    tickets.cancel(resource.name, command.getTicket(), step);
    Outcome ended = endOfTicket(command, resource, step);
    return ended != null ? ended : Outcomes.of(OutcomeKind.WITHDRAWN);
  }

  Outcome inspect(Command command, Resource resource, Step step) {
    Outcome refusal =
        command.getToken() == null
            ? null
            : resource.checkToken(command.getToken(), command.getHolder());
    if (refusal != null) {
      return refusal;
    }
    Lease lease = resource.lease();
    Outcome outcome;
    if (lease != null) {
      outcome = resource.nameHolder(describe(OutcomeKind.INSPECTED, lease, step));
      outcome.setState(Leases.state(lease, step.now));
    } else {
      outcome = Outcomes.of(OutcomeKind.INSPECTED);
      if (resource.block() == null) {
        outcome.setState(ResourceState.FREE);
      } else {
        resource.nameHolder(outcome).setState(ResourceState.HELD);
      }
      EndedLease ended = resource.ended();
      if (ended != null) {
        outcome.setToken(ended.getToken());
        outcome.setCause(Cause.valueOf(ended.getCause()));
      }
    }
    outcome.setWaiters(resource.waiters());
    return outcome;
  }

  Outcome revoke(Command command, Resource resource) {
    Outcome refusal =
        command.getIfToken() == null ? null : resource.checkToken(command.getIfToken());
    Lease lease = resource.lease();
    Block coolDown = resource.coolDown();
    if (refusal == null && coolDown != null) {
      resource.cutShort(coolDown, Cause.REVOKED, command.getReason());
      resource.settle();
      return Outcomes.of(OutcomeKind.REVOKED, coolDown.getToken());
    }
    if (refusal != null || lease == null) {
      return refusal != null ? refusal : Outcomes.refused(Code.NOT_FOUND);
    }
    resource.end(lease, Cause.REVOKED, command.getReason());
    resource.settle();
    return Outcomes.of(OutcomeKind.REVOKED, lease.getToken());
  }

  Outcome transfer(Command command, Resource resource, Step step) {
    Outcome refusal =
        command.getIfToken() == null ? null : resource.checkToken(command.getIfToken());
    if (refusal != null) {
      return refusal;
    }
    if (resource.grantedInThisStep()) {
      return Outcomes.refused(Code.TRY_AGAIN);
    }
    Lease old = resource.lease();
    Block coolDown = resource.coolDown();
    String replaced =
        old != null
            ? old.getTerms().getPrincipal()
            : coolDown != null ? coolDown.getPrincipal() : null;
    if (replaced == null && resource.isTaken()) {
      return resource.nameHolder(Outcomes.refused(Code.HELD));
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
      resource.end(old, Cause.TRANSFERRED, command.getReason());
    } else if (coolDown != null) {
      resource.cutShort(coolDown, Cause.TRANSFERRED, command.getReason());
    }
    Lease lease = resource.grant(terms, null, null, null);
    return resource.nameHolder(describe(OutcomeKind.TRANSFERRED, lease, step));
  }

  static @Nullable Lease leaseOfTicket(Command command, Resource resource, Step step) {
    Lease lease = resource.lease();
    return lease != null
            && command.getTicket().equals(lease.getTerms().getTicket())
            && step.principal.equals(lease.getTerms().getPrincipal())
        ? lease
        : null;
  }

  static @Nullable Outcome endOfTicket(Command command, Resource resource, Step step) {
    EndedLease ended = resource.ended();
    return ended != null
            && command.getTicket().equals(ended.getTicket())
            && step.principal.equals(ended.getPrincipal())
        ? Resource.leaseEnded(Cause.valueOf(ended.getCause()))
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

  static Outcome describe(OutcomeKind kind, Lease lease, Step step) {
    Outcome outcome = Outcomes.of(kind, lease.getToken());
    outcome.setRemainingMs(Leases.remainingMs(lease, step.now));
    outcome.setTtlMs(lease.getTerms().getTtlMs());
    outcome.setGraceMs(Leases.graceMs(lease));
    return outcome;
  }

  static Outcome queued(Waiter waiter, Step step) {
    Outcome outcome = Outcomes.of(OutcomeKind.QUEUED);
    outcome.setRemainingMs(waiter.getWaitUntil() - step.now);
    return outcome;
  }
}
