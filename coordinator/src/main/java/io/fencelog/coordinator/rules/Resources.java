package io.fencelog.coordinator.rules;

import io.fencelog.state.Lease;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** Hands out resources, settled, and keeps track of when each live one next needs attention. */
final class Resources {
  private record Due(long at, String resource) {}

  final Census census = new Census();

  private final State state;
  private final Restoring restoring;
  private final Map<String, Queue> queues = new HashMap<>();
  private final TreeSet<Due> schedule =
      new TreeSet<>(Comparator.comparingLong(Due::at).thenComparing(Due::resource));

  Resources(State state, Restoring restoring) {
    this.restoring = restoring;
    this.state = state;
    state
        .waiters()
        .forEach(
            (key, waiter) ->
                queues
                    .computeIfAbsent(
                        key.substring(0, key.indexOf(State.SEPARATOR)), k -> new Queue())
                    .add(waiter));
    state
        .leases()
        .forEach(
            (name, lease) -> {
              schedule.add(new Due(due(lease, queues.get(name)), name));
              census.count(lease, 0, 1);
            });
    queues.values().forEach(queue -> census.count(null, queue.size(), 1));
    queues.forEach(
        (name, queue) -> schedule.add(new Due(due(state.leases().get(name), queue), name)));
  }

  /** The resource as of this step. It must be {@linkplain #close closed} before another opens. */
  Resource open(String name, Step step) {
    var resource = new Resource(name, state, queues.get(name), restoring.quarantinedUntil(), step);
    census.count(resource.lease(), resource.waiters(), -1);
    resource.settle();
    return resource;
  }

  void close(Resource resource) {
    census.count(resource.lease(), resource.waiters(), 1);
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

  /** Settles a bounded number, so that many leases expiring together hold up no renewal. */
  void sweep(Step step, int most) {
    census.advance(step.now);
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
