package io.fencelog.coordinator.rules;

import static io.fencelog.coordinator.rules.Schedule.NEVER;
import static io.fencelog.schemas.RuleVersion.V2;
import static java.util.Objects.requireNonNull;

import io.fencelog.state.Block;
import io.fencelog.state.Terms;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Gives commands access to settled resources, and settles the others when they are due. */
final class Resources {
  final Tasks tasks;
  final Obstacles obstacles;

  private final WorkingState working;
  private final Schedule schedule;

  /**
   * Whether each step ends with offers to the ready waiters, as it does from rule version 2.
   * Version 1 instead schedules a free resource that has waiters.
   */
  private boolean offersAtEndOfStep;

  Resources(WorkingState working, boolean offersAtEndOfStep) {
    this.working = working;
    this.offersAtEndOfStep = offersAtEndOfStep;
    tasks = working.tasks;
    obstacles = working.obstacles;
    schedule = working.schedule;
    working.leases.load(
        lease -> {
          String name = lease.claim().name();
          schedule.move(name, NEVER, lease.claim().shared() ? NEVER : due(name, lease, null));
        });
    working
        .state
        .blocks()
        .load(
            (key, block) -> {
              Claim extent = Claim.ofKey(key);
              working.addBlock(extent, block);
              schedule.move(extent.name(), NEVER, due(extent.name(), null, block));
            });
    working.waiters.homes().forEach(name -> schedule.move(name, NEVER, due(name)));
  }

  /** Settles a resource and runs an action on it. The action must not open another resource. */
  <T extends @Nullable Object> T with(String name, Step step, Function<Resource, T> action) {
    return withoutSettling(
        name,
        step,
        resource -> {
          resource.settle();
          return action.apply(resource);
        });
  }

  /** As {@link #with} without settling, which could let a waiter in between the grants of a set. */
  <T extends @Nullable Object> T withoutSettling(
      String name, Step step, Function<Resource, T> action) {
    var resource = new Resource(name, working, step);
    long dueBefore = due(name, resource.exclusive(), resource.block());
    T result = action.apply(resource);
    schedule.move(name, dueBefore, due(name, resource.exclusive(), resource.block()));
    if (tasks.mayBePassedOver(name) && resource.isIdle()) {
      tasks.idle(name);
    }
    return result;
  }

  void settle(String name, Step step) {
    change(name, step, Resource::settle);
  }

  /**
   * The resource at which to check a token that is used on a name: the root of the exclusive
   * subtree lease above it, or of the shared one with that token, or else the name itself.
   */
  String rootFor(String name, long token, Step step) {
    if (working.leases.shared(name, token) != null) {
      return name; // A shared subtree that was granted in the same step has this token too.
    }
    for (String root : working.conflicts.possibleRoots(name)) {
      LiveLease found = working.leases.get(new Claim(root, false, true), 0);
      found = found != null ? found : working.leases.get(new Claim(root, true, true), token);
      if (found != null) {
        long own = found.token();
        return with(root, step, resource -> resource.lease(own)) != null ? root : name;
      }
    }
    return name;
  }

  /** Settles a bounded number of due resources, so that a mass expiry does not delay renewals. */
  void sweep(Step step, int most) {
    if (!offersAtEndOfStep && step.since(V2)) {
      working.waiters.homes().forEach(name -> schedule.move(name, due(name), NEVER));
      offersAtEndOfStep = true;
      working.waiters.homes().forEach(name -> schedule.move(name, NEVER, due(name)));
    }
    working.counts.advance(step.now);
    for (String key : schedule.due(step.now, most)) {
      Claim claim = Claim.ofKey(key);
      change(
          claim.name(),
          step,
          resource -> {
            resource.ifAlive(claim.shared() ? working.leases.get(key) : null);
            resource.settle();
          });
    }
    if (offersAtEndOfStep && step.now >= working.restore.quarantinedUntil()) {
      offerToReadyWaiters(step);
    }
  }

  long nextDue() {
    boolean someoneIsReady = offersAtEndOfStep && working.ready.readyAfter(null) != null;
    long offer = someoneIsReady ? working.restore.quarantinedUntil() : NEVER;
    return Math.min(offer, Math.min(schedule.next(), tasks.nextDue()));
  }

  /** Lets in the ready waiters, in their order of arrival, as far as the step's budget goes. */
  private void offerToReadyWaiters(Step step) {
    LiveWaiter next = working.ready.readyAfter(null);
    while (next != null && step.offerAttempts.take(next.claims.size())) {
      if (!WaitList.hasLapsed(next.row, step) && next.claims.stream().allMatch(step::mayGrant)) {
        offer(next, step);
      }
      next = working.ready.readyAfter(next);
    }
  }

  private void offer(LiveWaiter waiter, Step step) {
    if (waiter.isSet && !spendTicket(waiter.row.getTerms(), step)) {
      change(waiter.home, step, home -> home.lapse(waiter));
      return;
    }
    change(waiter.home, step, home -> home.leave(waiter));
    LiveLease last = null;
    for (Claim claim : waiter.claims) {
      last = withoutSettling(claim.name(), step, member -> member.offer(claim, waiter.row));
    }
    waiter.announceOffer(requireNonNull(last), step);
  }

  /** A set's ticket gets one grant. It may have been withdrawn by itself, or used elsewhere. */
  private boolean spendTicket(Terms terms, Step step) {
    if (working.tickets.spentOn(terms.getPrincipal(), terms.getTicket(), step) != null) {
      return false;
    }
    working.tickets.spend(terms.getPrincipal(), terms.getTicket(), "", step);
    return true;
  }

  private void change(String name, Step step, Consumer<Resource> action) {
    withoutSettling(
        name,
        step,
        resource -> {
          action.accept(resource);
          return resource;
        });
  }

  private long due(String name) {
    Claim extent = working.conflicts.extent(name);
    return due(name, working.leases.get(extent, 0), working.state.blocks().get(extent.key(0)));
  }

  /** The next log time at which a resource changes without a command, its shared leases aside. */
  private long due(String name, @Nullable LiveLease exclusive, @Nullable Block block) {
    LiveWaiter next = working.waiters.nextToLapse(name);
    long lapse = next == null ? NEVER : WaitList.lapsesAt(next.row);
    if (exclusive != null) {
      return Math.min(lapse, LeaseTimeline.nextChangeAt(exclusive.row()));
    }
    if (block != null) {
      return Math.min(lapse, block.getDueAt());
    }
    return next == null || offersAtEndOfStep
        ? lapse
        : Math.min(lapse, working.restore.quarantinedUntil());
  }
}
