package io.fencelog.coordinator.rules;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.state.Lease;
import io.fencelog.state.Terms;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The commands on a set of resources. The state knows nothing of sets: each member has an ordinary
 * lease and its own fence, and they share a token because they were granted in one step.
 */
final class SetCommands {
  private final Resources resources;
  private final SpentTickets tickets;
  private final LeaseCommands leases;

  SetCommands(Resources resources, SpentTickets tickets, LeaseCommands leases) {
    this.resources = resources;
    this.tickets = tickets;
    this.leases = leases;
  }

  /** Grants all or none. Nobody holds a part and waits for the rest, so there is no deadlock. */
  Outcome acquire(Command command, Step step) {
    if (tickets.spentOn(command.getTicket(), step) != null) {
      return acquireAgain(command, step);
    }
    Outcome refusal =
        firstRefusal(
            command.getResources(), step, member -> leases.obstacle(command, member, step));
    refusal = refusal != null ? refusal : leases.overQuota(command.getResources().size(), step);
    if (refusal != null) {
      return refusal;
    }
    tickets.spend(command.getTicket(), "", step);
    return onEach(command, step, member -> LeaseCommands.grant(command, member, step));
  }

  private Outcome acquireAgain(Command command, Step step) {
    Outcome refusal =
        firstRefusal(
            command.getResources(),
            step,
            member ->
                LeaseCommands.leaseOfTicket(command, member, step) != null
                    ? null
                    : requireNonNullElse(
                        LeaseCommands.endOfTicket(command, member, step),
                        Outcomes.refused(Code.LEASE_ENDED)));
    return refusal != null
        ? refusal
        : renew(
            command,
            firstLease(command.getResources(), step).getToken(),
            step,
            OutcomeKind.GRANTED);
  }

  /** Renews every member, or none if one is lost, so that a broken set is not kept alive. */
  Outcome renew(Command command, long token, Step step, OutcomeKind kind) {
    Outcome refusal = checkToken(command.getResources(), token, command.getHolder(), step);
    return refusal != null
        ? refusal
        : onEach(
            command,
            step,
            member -> {
              Lease lease = requireNonNull(member.lease());
              member.renew(lease);
              return member.nameHolder(LeaseCommands.describe(kind, lease, step));
            });
  }

  /** The fencing check for a set. Returns null if every member has one lease with this token. */
  @Nullable Outcome checkToken(List<String> names, long token, @Nullable String holder, Step step) {
    Outcome refusal = firstRefusal(names, step, member -> member.checkToken(token, holder));
    if (refusal != null || names.size() == 1) {
      return refusal;
    }
    // Unrelated leases granted in the same step share this token. Their terms may differ, and then
    // one outcome could not describe them all.
    Terms terms = firstLease(names, step).getTerms();
    return firstRefusal(
        names,
        step,
        member ->
            terms.equals(requireNonNull(member.lease()).getTerms())
                ? null
                : Outcomes.refused(Code.INVALID, "resources were not acquired together"));
  }

  /** Releases what is left of a set. If a member had been lost, the outcome says so. */
  Outcome release(Command command, List<String> names, Step step) {
    boolean byTicket = command.getToken() == null;
    Outcome result = Outcomes.of(OutcomeKind.WITHDRAWN);
    for (String name : names) {
      Outcome outcome =
          resources.with(
              name,
              step,
              member ->
                  byTicket && LeaseCommands.leaseOfTicket(command, member, step) == null
                      ? null
                      : leases.release(command, member, step));
      if (outcome != null && result.getKind() != OutcomeKind.REFUSED) {
        result = outcome.getKind() == OutcomeKind.REFUSED ? Outcomes.about(name, outcome) : outcome;
      }
    }
    if (byTicket) {
      // The acquire may still be in flight. If it were granted later, nobody would use the leases.
      tickets.spendOnNothing(command.getTicket(), step);
    }
    return result;
  }

  private Lease firstLease(List<String> names, Step step) {
    return requireNonNull(resources.with(names.get(0), step, Resource::lease));
  }

  private @Nullable Outcome firstRefusal(
      List<String> names, Step step, Function<Resource, @Nullable Outcome> check) {
    for (String name : names) {
      Outcome refusal = resources.with(name, step, check);
      if (refusal != null) {
        return Outcomes.about(name, refusal);
      }
    }
    return null;
  }

  /** Changes each member, and returns the last outcome, since all members have the same terms. */
  private Outcome onEach(Command command, Step step, Function<Resource, Outcome> change) {
    Outcome last = null;
    for (String name : command.getResources()) {
      last = resources.with(name, step, change);
    }
    return requireNonNull(last);
  }
}
