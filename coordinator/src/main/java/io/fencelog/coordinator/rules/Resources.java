package io.fencelog.coordinator.rules;

import io.fencelog.state.Block;
import io.fencelog.state.Lease;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Gives commands access to settled resources, and schedules when each one is next due. */
final class Resources {
  final LeaseCounts leaseCounts = new LeaseCounts();
  final QuotaUsage usage = new QuotaUsage();
  final Tasks tasks;

  private final Resource.Ledgers ledgers;
  private final Restoring restoring;
  private final Map<String, WaitList> queues = new HashMap<>();
  private final Schedule schedule = new Schedule();
  private final TreeSet<HandOver> handOvers = new TreeSet<>(HandOver.ORDER);

  Resources(
      State state,
      Restoring restoring,
      SpentTickets tickets,
      EntryCommands entries,
      StepObserver observer) {
    this.restoring = restoring;
    tasks = new Tasks(state, usage, restoring, observer);
    ledgers = new Resource.Ledgers(state, tickets, usage, tasks, entries);
    WaitList.load(
        state.waiters(),
        name -> queues.computeIfAbsent(name, absent -> new WaitList(name, state.waiters(), usage)));
    state
        .leases()
        .load(
            (name, lease) -> {
              schedule(name, lease, null);
              leaseCounts.count(name, lease, 0, 1);
              usage.count(lease.getTerms().getPrincipal(), 1);
              replace(null, HandOver.of(name, lease));
            });
    state
        .blocks()
        .load(
            (name, block) -> {
              schedule(name, null, block);
              usage.count(block.getPrincipal(), block.getPurging() ? 0 : 1);
            });
    queues.forEach(
        (name, queue) -> {
          leaseCounts.count(name, null, queue.size(), 1);
          schedule(name, state.leases().get(name), state.blocks().get(name));
        });
  }

  /** Settles a resource and runs an action on it. The action must not open another resource. */
  <T extends @Nullable Object> T with(String name, Step step, Function<Resource, T> action) {
    Resource resource = open(name, step);
    T result = action.apply(resource);
    close(resource);
    return result;
  }

  void settle(String name, Step step) {
    close(open(name, step));
  }

  int waiters(String name) {
    WaitList queue = queues.get(name);
    return queue == null ? 0 : queue.size();
  }

  /** The resource of this holder's oldest unclaimed transfer. Its lease may have expired since. */
  @Nullable String handedTo(String principal, String holder) {
    HandOver first = handOvers.ceiling(new HandOver(principal, holder, 0, ""));
    return first != null && first.principal().equals(principal) && first.holder().equals(holder)
        ? first.resource()
        : null;
  }

  /** Settles a bounded number of due resources, so that a mass expiry does not delay renewals. */
  void sweep(Step step, int most) {
    leaseCounts.advance(step.now);
    schedule.due(step.now, most).forEach(name -> settle(name, step));
  }

  long nextDue() {
    return Math.min(schedule.next(), tasks.nextDue());
  }

  private Resource open(String name, Step step) {
    var resource =
        new Resource(name, ledgers, queues.get(name), restoring.quarantinedUntil(), step);
    leaseCounts.count(name, resource.lease(), resource.waiters(), -1);
    resource.settle();
    return resource;
  }

  private void close(Resource resource) {
    leaseCounts.count(resource.name, resource.lease(), resource.waiters(), 1);
    replace(resource.handOverWhenOpened, HandOver.of(resource.name, resource.lease()));
    WaitList queue = resource.queue();
    if (queue == null) {
      queues.remove(resource.name);
    } else {
      queues.put(resource.name, queue);
    }
    schedule.move(resource.name, resource.dueWhenOpened, resource.due());
    if (resource.isIdle()) {
      tasks.idle(resource.name);
    }
  }

  private void replace(@Nullable HandOver before, @Nullable HandOver after) {
    if (before != null) {
      handOvers.remove(before);
    }
    if (after != null) {
      handOvers.add(after);
    }
  }

  private void schedule(String name, @Nullable Lease lease, @Nullable Block block) {
    long due = Resource.due(lease, block, queues.get(name), restoring.quarantinedUntil());
    schedule.move(name, Resource.NEVER, due);
  }
}
