package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * The acquires in which the rules choose the resource: any one of a list, or a lease that was
 * transferred to the caller. They never queue. A ticket gets only one choice, so an acquire that
 * repeats the ticket is answered about the resource that was chosen the first time.
 */
final class ChoiceCommands {
  private final Resources resources;
  private final LiveLeases live;
  private final SpentTickets tickets;
  private final LeaseCommands leases;
  private final EntryCommands entries;

  ChoiceCommands(Resources resources, WorkingState working, LeaseCommands leases) {
    this.leases = leases;
    this.resources = resources;
    live = working.leases;
    tickets = working.tickets;
    entries = working.entries;
  }

  /** Grants the first listed resource that is free and has no entry under {@code unlessKey}. */
  Outcome acquireAny(Command command, Step step) {
    Outcome again = outcomeOfKnownTicket(command, step);
    if (again != null) {
      return again;
    }
    Outcome refusal = Outcomes.refused(Code.FINISHED);
    for (String name : command.getResources()) {
      if (command.getUnlessKey() != null && entries.exists(name, command.getUnlessKey())) {
        continue;
      }
      Outcome outcome = resources.with(name, step, resource -> tryGrant(command, resource, step));
      outcome.setResource(name);
      if (outcome.getKind() == OutcomeKind.GRANTED) {
        tickets.spend(command.getTicket(), name, step);
        return outcome;
      }
      if (outcome.getCode() != Code.HELD && outcome.getCode() != Code.TRY_AGAIN) {
        return outcome;
      }
      if (freeInMs(outcome) < freeInMs(refusal)) {
        refusal = outcome;
      }
    }
    return refusal;
  }

  private Outcome tryGrant(Command command, Resource resource, Step step) {
    Outcome refusal = leases.obstacle(command, resource, step);
    refusal = refusal != null ? refusal : leases.overQuota(1, step);
    return refusal != null ? refusal : LeaseCommands.grant(command, resource, step);
  }

  /** Claims the oldest lease that was transferred to the caller. Each is claimed only once. */
  Outcome acquireHanded(Command command, Step step, Predicate<String> replyHasRoom) {
    if (!chosenBy(command.getTicket(), step).stream().allMatch(replyHasRoom)) {
      return Outcomes.refused(Code.TRY_AGAIN);
    }
    Outcome outcome = outcomeOfKnownTicket(command, step);
    while (outcome == null) {
      String name = live.handedTo(step.principal, command.getHolder());
      if (name == null) {
        return Outcomes.refused(Code.NOT_FOUND);
      }
      if (!replyHasRoom.test(name)) {
        return Outcomes.refused(Code.TRY_AGAIN);
      }
      outcome = resources.with(name, step, resource -> claimTransfer(command, resource, step));
    }
    return outcome;
  }

  /** The resource that was chosen for a ticket, as a list of one, or an empty list. */
  List<String> chosenBy(String ticket, Step step) {
    String name = tickets.spentOn(ticket, step);
    return name == null || name.isEmpty() ? List.of() : List.of(name);
  }

  /**
   * Claims a transferred lease. Returns null if the lease has expired or is past its maximum hold,
   * in which case nobody can claim it any more.
   */
  private @Nullable Outcome claimTransfer(Command command, Resource resource, Step step) {
    LiveLease lease = resource.exclusive();
    if (lease == null || !lease.row().getAwaitsHolder()) {
      return null;
    }
    if (LeaseTimeline.deadlineFrom(lease.row(), step.now) <= step.now) {
      resource.use(lease);
      return null;
    }
    lease.terms().setTicket(command.getTicket());
    tickets.spend(command.getTicket(), resource.name, step);
    return Outcomes.about(
        resource.name,
        requireNonNull(LeaseCommands.renewTicket(command, resource, step, OutcomeKind.GRANTED)));
  }

  /** The outcome for a ticket that was already used or withdrawn, or null for a new ticket. */
  private @Nullable Outcome outcomeOfKnownTicket(Command command, Step step) {
    String name = tickets.spentOn(command.getTicket(), step);
    if (name == null) {
      return null;
    }
    if (name.isEmpty()) {
      return Outcomes.leaseEnded(Cause.RELEASED);
    }
    if (command.getResources() != null && !command.getResources().contains(name)) {
      return Outcomes.refused(Code.INVALID, "ticket was used for a resource that is not listed");
    }
    Outcome outcome =
        resources.with(
            name,
            step,
            resource -> LeaseCommands.renewTicket(command, resource, step, OutcomeKind.GRANTED));
    return Outcomes.about(name, requireNonNullElse(outcome, Outcomes.refused(Code.LEASE_ENDED)));
  }

  /** Ranks refusals, so that the caller is told of the resource that may become free first. */
  private static long freeInMs(Outcome refusal) {
    return switch (refusal.getCode()) {
      case TRY_AGAIN -> -1;
      case HELD -> refusal.getRemainingMs();
      default -> Long.MAX_VALUE;
    };
  }
}
