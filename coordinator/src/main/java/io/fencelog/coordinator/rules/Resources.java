package io.fencelog.coordinator.rules;

import io.fencelog.state.Lease;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Gives commands access to settled resources, and schedules when each one is next due. */
final class Resources {
  private record Due(long at, String resource) {}

  final LeaseCounts leaseCounts = new LeaseCounts();

  final QuotaUsage usage = new QuotaUsage();
  private final Resource.Ledgers ledgers;
  private final Restoring restoring;
  private final Map<String, Queue> queues = new HashMap<>();
  private final TreeSet<Due> schedule =
      new TreeSet<>(Comparator.comparingLong(Due::at).thenComparing(Due::resource));
  private final TreeSet<HandOver> handOvers = new TreeSet<>(HandOver.ORDER);

  Resources(State state, Restoring restoring, SpentTickets tickets) {
    this.ledgers = new Resource.Ledgers(state, tickets, usage);
    this.restoring = restoring;
    state
        .waiters()
        .forEach(
            (key, waiter) -> {
              String name = key.substring(0, key.indexOf(State.SEPARATOR));
              queues.computeIfAbsent(name, absent -> new Queue()).add(waiter);
              usage.count(waiter.getTerms(), 1);
            });
    state
        .leases()
        .load(
            (name, lease) -> {
              schedule.add(new Due(due(lease, queues.get(name)), name));
              leaseCounts.count(name, lease, 0, 1);
              usage.count(lease.getTerms(), 1);
              replace(null, HandOver.of(name, lease));
            });
    queues.forEach((name, queue) -> leaseCounts.count(name, null, queue.size(), 1));
    queues.forEach(
        (name, queue) -> schedule.add(new Due(due(state.leases().get(name), queue), name)));
  }

  /** Settles a resource and runs an action on it. The action must not open another resource. */
  <T extends @Nullable Object> T with(String name, Step step, Function<Resource, T> action) {
    Resource resource = open(name, step);
    T result = action.apply(resource);
    close(resource);
    return result;
  }

  /** The resource of this holder's oldest unclaimed transfer. Its lease may have expired since. */
  @Nullable String handedTo(String principal, String holder) {
    HandOver first = handOvers.ceiling(new HandOver(principal, holder, 0, ""));
    return first != null && first.principal().equals(principal) && first.holder().equals(holder)
        ? first.resource()
        : null;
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
    Queue queue = resource.queue();
    if (queue == null) {
      queues.remove(resource.name);
    } else {
      queues.put(resource.name, queue);
    }
    long due = due(resource.lease(), queue);
    if (due != resource.dueWhenOpened) {
      schedule.remove(new Due(resource.dueWhenOpened, resource.name));
      if (due != Resource.NEVER) {
        schedule.add(new Due(due, resource.name));
      }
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

  /** Settles a bounded number of due resources, so that a mass expiry does not delay renewals. */
  void sweep(Step step, int most) {
    leaseCounts.advance(step.now);
    if (nextDue() <= step.now) {
      List<Due> due = schedule.stream().takeWhile(d -> d.at() <= step.now).limit(most).toList();
      due.forEach(each -> close(open(each.resource(), step)));
    }
  }

  long nextDue() {
    return schedule.isEmpty() ? Resource.NEVER : schedule.first().at();
  }

  private long due(@Nullable Lease lease, @Nullable Queue queue) {
    return Resource.due(lease, queue, restoring.quarantinedUntil());
  }
}
