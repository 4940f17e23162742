package io.fencelog.coordinator.rules;

import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Who is next. A waiter is <i>ready</i> when no lease, cool-down, purge or earlier waiter is in its
 * way. That follows from the state alone, and this class only finds such waiters without a scan.
 *
 * <p>A waiter that is not ready <i>watches</i> one thing that is in its way, and is looked at again
 * when that has gone. It prefers the waiter just ahead of it, so a release wakes one and not the
 * whole queue. Watches are not stored: an instance that starts looks at every waiter once. What it
 * then watches may differ, but who is ready does not.
 */
final class ReadyWaiters {
  private final ConflictIndex conflicts;
  private final Waiters waiters;

  /** The waiters that watch nothing. Every ready waiter is among them. */
  private final TreeSet<LiveWaiter> awake = new TreeSet<>(LiveWaiter.ORDER);

  /**
   * What each of the others watches: a {@link LiveWaiter}, or the {@link Claim} of leases or a
   * block.
   */
  private final Map<LiveWaiter, Object> watched = new HashMap<>();

  private final Map<Object, Set<LiveWaiter>> watchers = new HashMap<>();

  /**
   * Those who watch a waiter that they could pass, were their owner given the right lease. They are
   * grouped by that owner, and then by the waiter that they watch.
   */
  private final Map<Owner, Map<LiveWaiter, Set<LiveWaiter>>> mayOvertake = new HashMap<>();

  ReadyWaiters(ConflictIndex conflicts, Waiters waiters) {
    this.conflicts = conflicts;
    this.waiters = waiters;
    awake.addAll(waiters.all());
  }

  /** Whether nothing is in a waiter's way, with the exception for an owner if one is given. */
  boolean isReady(LiveWaiter waiter, @Nullable Owner owner) {
    return !watched.containsKey(waiter) && obstacle(waiter, owner) == null;
  }

  /** The earliest ready waiter that arrived after another, or of all if that is null. */
  @Nullable LiveWaiter readyAfter(@Nullable LiveWaiter last) {
    while (!awake.isEmpty()) {
      LiveWaiter waiter = last == null ? awake.first() : awake.higher(last);
      Object obstacle = waiter == null ? null : obstacle(waiter, waiter.owner());
      if (waiter == null || obstacle == null) {
        return waiter;
      }
      watch(waiter, obstacle);
    }
    return null;
  }

  void joined(LiveWaiter waiter) {
    awake.add(waiter);
  }

  void left(LiveWaiter waiter) {
    unwatch(waiter);
    awake.remove(waiter);
    wakeWatchersOf(waiter);
  }

  /** Hears that a lease or block is over. Of equal shared leases, only the last wakes anyone. */
  void ended(Claim claim) {
    if (watchers.containsKey(claim) && !conflicts.has(claim)) {
      wakeWatchersOf(claim);
    }
  }

  /**
   * Hears of a grant that may have gone ahead of a waiter with which it conflicts, as a transfer or
   * the grant to an earlier waiter does. That waiter no longer holds back the lease's owner.
   */
  void wentAhead(LiveLease lease) {
    Claim claim = lease.claim();
    Map<LiveWaiter, Set<LiveWaiter>> behind = mayOvertake.get(Owner.of(lease.terms()));
    if (behind == null
        || claim.shared()
        || waiters.ahead(List.of(claim), Long.MAX_VALUE, null) == null) {
      return;
    }
    behind.entrySet().stream()
        .filter(group -> group.getKey().conflictWith(claim) != null)
        .flatMap(group -> group.getValue().stream())
        .toList()
        .forEach(this::wake);
  }

  private @Nullable Object obstacle(LiveWaiter waiter, @Nullable Owner owner) {
    Object found = waiters.ahead(waiter.claims, waiter.arrival(), owner);
    for (int i = 0; found == null && i < waiter.claims.size(); i++) {
      String key = conflicts.inTheWayOf(waiter.claims.get(i));
      found = key == null ? null : Claim.ofKey(key);
    }
    return found != null ? found : readerBefore(waiter);
  }

  /**
   * A step grants a name once, so a reader waits for the one before it, unless that one is itself
   * behind a waiter. Otherwise every step would have to look at all the readers that are ready.
   */
  private @Nullable LiveWaiter readerBefore(LiveWaiter waiter) {
    LiveWaiter before = waiter.claims.get(0).shared() ? waiters.equalBefore(waiter) : null;
    return before == null || waiters.ahead(before.claims, before.arrival(), null) != null
        ? null
        : before;
  }

  private void watch(LiveWaiter waiter, Object obstacle) {
    awake.remove(waiter);
    watched.put(waiter, obstacle);
    watchers.computeIfAbsent(obstacle, absent -> new HashSet<>(2)).add(waiter);
    if (obstacle instanceof LiveWaiter ahead && ahead.mayWantMoreThan(waiter.claims)) {
      mayOvertake
          .computeIfAbsent(waiter.owner(), absent -> new HashMap<>(2))
          .computeIfAbsent(ahead, absent -> new HashSet<>(2))
          .add(waiter);
    }
  }

  private void wakeWatchersOf(Object obstacle) {
    List.copyOf(watchers.getOrDefault(obstacle, Set.of())).forEach(this::wake);
  }

  private void wake(LiveWaiter waiter) {
    unwatch(waiter);
    awake.add(waiter);
  }

  private void unwatch(LiveWaiter waiter) {
    Object obstacle = watched.remove(waiter);
    if (obstacle != null) {
      remove(watchers, obstacle, waiter);
    }
    if (obstacle instanceof LiveWaiter ahead) {
      mayOvertake.computeIfPresent(
          waiter.owner(),
          (same, groups) -> {
            remove(groups, ahead, waiter);
            return groups.isEmpty() ? null : groups;
          });
    }
  }

  private static <K> void remove(Map<K, Set<LiveWaiter>> sets, K key, LiveWaiter waiter) {
    sets.computeIfPresent(key, (same, set) -> set.remove(waiter) && set.isEmpty() ? null : set);
  }
}
