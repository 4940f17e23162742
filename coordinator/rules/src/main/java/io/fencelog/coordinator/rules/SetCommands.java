package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.RuleVersion.V2;
import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.state.Terms;
import io.fencelog.state.Wanted;
import java.util.Collections;
import java.util.List;
import java.util.function.BiFunction;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The commands on a set of resources. Only a set that waits is stored as one. Once it is granted,
 * each member has an ordinary lease and its own fence, and they share a token because they were
 * granted in one step.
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
    Outcome again = renewTicket(command, step, OutcomeKind.GRANTED);
    if (again != null) {
      return again;
    }
    List<String> names = command.getResources();
    Outcome refusal = firstRefusal(names, step, member -> leases.obstacle(command, member, step));
    // Settling one member may have ended the lease that let the caller pass a waiter for another.
    refusal = refusal != null ? refusal : firstRefusal(names, name -> busy(command, name, step));
    if (refusal != null && requireNonNullElse(command.getWaitMs(), 0L) > 0) {
      return join(command, step);
    }
    refusal = refusal != null ? refusal : leases.overQuota(names.size(), step);
    if (refusal != null) {
      return refusal;
    }
    tickets.spend(command.getTicket(), "", step);
    return onEach(command, step, member -> LeaseCommands.grant(command, member, step));
  }

  private @Nullable Outcome busy(Command command, String name, Step step) {
    Obstacle obstacle = leases.inTheWay(command, name, step);
    return obstacle == null ? null : obstacle.refusal(name);
  }

  private Outcome join(Command command, Step step) {
    List<String> names = command.getResources();
    Outcome refusal =
        firstRefusal(
            names,
            name ->
                leases.isFull(name, step)
                    ? Outcomes.refused(Code.QUEUE_FULL)
                    : leases.spent(command, name, step));
    refusal = refusal != null ? refusal : leases.overQuota(names.size(), step);
    if (refusal != null) {
      return refusal;
    }
    Claim first = Claim.of(command, names.get(0));
    var target = new Wanted(names, first.shared(), first.subtree());
    Terms terms = LeaseCommands.terms(command, step);
    return resources.with(
        Collections.min(names),
        step,
        home ->
            home.waiter(command.getTicket()) != null
                ? Outcomes.refused(Code.INVALID, "ticket is waiting for one of the resources")
                : LeaseCommands.queued(home.join(target, terms, command.getWaitMs()).row, step));
  }

  Outcome renew(Command command, Step step) {
    return command.getToken() != null
        ? renew(command, command.getToken(), step, OutcomeKind.RENEWED)
        : requireNonNullElse(
            renewTicket(command, step, OutcomeKind.RENEWED), Outcomes.refused(Code.UNKNOWN_TICKET));
  }

  /** As {@link LeaseCommands#renewTicket}, for the ticket of a set. */
  private @Nullable Outcome renewTicket(Command command, Step step, OutcomeKind kind) {
    List<String> names = command.getResources();
    if (tickets.spentOn(command.getTicket(), step) == null) {
      return withWaiter(
          command, step, (home, waiter) -> LeaseCommands.keepAlive(command, home, waiter, step));
    }
    Outcome refusal = firstRefusal(names, step, member -> lost(command, member, step));
    if (refusal != null) {
      return refusal;
    }
    LiveLease first = resources.with(names.get(0), step, one -> one.leaseOf(command.getTicket()));
    return renew(command, requireNonNull(first).token(), step, kind);
  }

  /** The refusal if a member has no such lease from the command's ticket, or null. */
  private @Nullable Outcome lost(Command command, Resource member, Step step) {
    LiveLease lease = member.leaseOf(command.getTicket());
    if (lease != null) {
      return LeaseCommands.otherKind(command, lease.claim());
    }
    Outcome ended = LeaseCommands.endOfTicket(command, member, step);
    ended = ended != null ? ended : leases.spent(command, member.name, step);
    return ended != null ? ended : Outcomes.refused(Code.LEASE_ENDED);
  }

  /** Runs an action on the set that waits under the command's ticket. Null if there is none. */
  private @Nullable Outcome withWaiter(
      Command command, Step step, BiFunction<Resource, LiveWaiter, Outcome> action) {
    if (!step.since(V2) || command.getResources() == null) {
      return null;
    }
    return resources.with(
        Collections.min(command.getResources()),
        step,
        home -> {
          LiveWaiter waiter = home.waiter(command.getTicket());
          return waiter == null || !waiter.isSet ? null : action.apply(home, waiter);
        });
  }

  /** Renews every member, or none if one is lost, so that a broken set is not kept alive. */
  private Outcome renew(Command command, long token, Step step, OutcomeKind kind) {
    Outcome refusal = checkToken(command.getResources(), token, command.getHolder(), step);
    return refusal != null
        ? refusal
        : onEach(
            command,
            step,
            member -> {
              LiveLease lease = requireNonNull(member.lease(token));
              member.renew(lease);
              return lease.describeWithHolder(kind, step);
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
    LiveLease first = resources.with(names.get(0), step, one -> requireNonNull(one.lease(token)));
    return firstRefusal(
        names,
        step,
        member ->
            first.isLike(requireNonNull(member.lease(token)))
                ? null
                : Outcomes.refused(Code.INVALID, "resources were not acquired together"));
  }

  /** Releases what is left of a set. If a member had been lost, the outcome says so. */
  Outcome release(Command command, List<String> names, Step step) {
    boolean byTicket = command.getToken() == null;
    if (byTicket) {
      withWaiter(command, step, SetCommands::withdraw);
    }
    Outcome result = Outcomes.of(OutcomeKind.WITHDRAWN);
    for (String name : names) {
      Outcome outcome =
          resources.with(
              name,
              step,
              member ->
                  byTicket && member.leaseOf(command.getTicket()) == null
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

  private static Outcome withdraw(Resource home, LiveWaiter waiter) {
    home.leave(waiter);
    return Outcomes.of(OutcomeKind.WITHDRAWN);
  }

  private @Nullable Outcome firstRefusal(
      List<String> names, Step step, Function<Resource, @Nullable Outcome> check) {
    return firstRefusal(names, name -> resources.with(name, step, check));
  }

  private static @Nullable Outcome firstRefusal(
      List<String> names, Function<String, @Nullable Outcome> check) {
    for (String name : names) {
      Outcome refusal = check.apply(name);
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
      last = resources.withoutSettling(name, step, change);
    }
    return requireNonNull(last);
  }
}
