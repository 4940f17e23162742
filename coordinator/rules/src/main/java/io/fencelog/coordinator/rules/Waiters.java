package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.RuleVersion.V2;
import static java.util.Objects.requireNonNull;

import io.fencelog.state.Terms;
import io.fencelog.state.Waiter;
import io.fencelog.state.Wanted;
import java.util.Collection;
import java.util.HashMap;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * All who wait for resources, in one order of arrival. {@link ReadyWaiters} says whose turn has
 * come.
 */
final class Waiters {
  private final State state;
  private final QuotaUsage usage;
  private final LeaseCounts counts;
  private final ConflictIndex conflicts;
  private final Map<String, WaitList> lists = new HashMap<>();
  private final IdentityHashMap<Waiter, LiveWaiter> byRow = new IdentityHashMap<>();

  /** Waiters with equal claims wait for the same leases, so a request passes all or none. */
  private final ClaimIndex<LiveWaiter> singles = new ClaimIndex<>(true);

  private final ClaimIndex<LiveWaiter> sets = new ClaimIndex<>();

  /** For each resource, how many waiting sets include it but are stored under another resource. */
  private final Map<String, Integer> setsStoredElsewhere = new HashMap<>();

  Waiters(State state, QuotaUsage usage, LeaseCounts counts, ConflictIndex conflicts) {
    this.state = state;
    this.usage = usage;
    this.counts = counts;
    this.conflicts = conflicts;
    Map<String, Wanted> targets = new HashMap<>();
    state.waitTargets().forEach(targets::put);
    WaitList.load(state.waiters(), this::open);
    lists.forEach(
        (home, list) ->
            list.forEach(row -> add(new LiveWaiter(home, row, targets.get(list.rowKey(row))))));
  }

  Collection<LiveWaiter> all() {
    return byRow.values();
  }

  /** The resources that are some waiter's home. */
  Set<String> homes() {
    return lists.keySet();
  }

  /** How many wait for this very name. */
  int countFor(String name) {
    WaitList list = lists.get(name);
    return (list == null ? 0 : list.size()) + setsStoredElsewhere.getOrDefault(name, 0);
  }

  @Nullable LiveWaiter first(String home) {
    WaitList list = lists.get(home);
    return list == null ? null : byRow.get(list.first());
  }

  @Nullable LiveWaiter nextToLapse(String home) {
    WaitList list = lists.get(home);
    return list == null ? null : byRow.get(list.nextToLapse());
  }

  @Nullable LiveWaiter find(String home, String principal, String ticket) {
    WaitList list = lists.get(home);
    return list == null ? null : byRow.get(list.find(principal, ticket));
  }

  /** A waiter for a subtree that covers this name from above. */
  @Nullable LiveWaiter above(String name) {
    LiveWaiter single = singles.above(name);
    return single != null ? single : sets.above(name);
  }

  /** The nearest earlier waiter with an equal claim, or null. Waiters for sets are left out. */
  @Nullable LiveWaiter equalBefore(LiveWaiter waiter) {
    return waiter.isSet ? null : singles.last(waiter.claims.get(0), waiter.arrival());
  }

  /**
   * A waiter that holds back a request: one that arrived earlier and conflicts with it.
   *
   * <p>The exception is a waiter that is itself waiting for an exclusive lease of the request's
   * owner. That owner may not release it until it has what it asks for, so both would be stuck.
   *
   * @param owner null to make no exception
   */
  @Nullable LiveWaiter ahead(List<Claim> asked, long arrival, @Nullable Owner owner) {
    if (byRow.isEmpty()) {
      return null;
    }
    Predicate<LiveWaiter> holdsBack =
        waiter ->
            owner == null || !waiter.mayWantMoreThan(asked) || !waiter.waitsFor(owner, conflicts);
    for (Claim claim : asked) {
      LiveWaiter found = singles.conflict(claim, arrival, holdsBack);
      found = found != null ? found : sets.conflict(claim, arrival, holdsBack);
      if (found != null) {
        return found;
      }
    }
    return null;
  }

  LiveWaiter join(String home, @Nullable Wanted target, Terms terms, long waitMs, Step step) {
    WaitList list = open(home);
    long arrival = step.since(V2) ? step.nextArrival() : list.nextArrival();
    var waiter = new LiveWaiter(home, list.join(arrival, terms, waitMs, step), target);
    if (target != null) {
      state.waitTargets().put(list.rowKey(waiter.row), target);
    }
    add(waiter);
    return waiter;
  }

  void keepAlive(LiveWaiter waiter, Step step) {
    requireNonNull(lists.get(waiter.home)).keepAlive(waiter.row, step);
  }

  void leave(LiveWaiter waiter) {
    WaitList list = requireNonNull(lists.get(waiter.home));
    list.leave(waiter.row);
    if (list.size() == 0) {
      lists.remove(waiter.home);
    }
    if (!waiter.isPlain()) {
      state.waitTargets().delete(list.rowKey(waiter.row));
    }
    byRow.remove(waiter.row);
    waiter.claims.forEach(claim -> indexOf(waiter).remove(claim, waiter.arrival()));
    count(waiter, -1);
  }

  private ClaimIndex<LiveWaiter> indexOf(LiveWaiter waiter) {
    return waiter.isSet ? sets : singles;
  }

  private WaitList open(String home) {
    return lists.computeIfAbsent(home, absent -> new WaitList(home, state.waiters(), usage));
  }

  private void add(LiveWaiter waiter) {
    byRow.put(waiter.row, waiter);
    waiter.claims.forEach(claim -> indexOf(waiter).add(claim, waiter.arrival(), waiter));
    count(waiter, 1);
  }

  /** A set counts as the leases that it may become. Its list has counted the first. */
  private void count(LiveWaiter waiter, int sign) {
    counts.countWaiter(sign);
    for (Claim claim : waiter.claims) {
      if (!claim.name().equals(waiter.home)) {
        usage.count(waiter.row.getTerms().getPrincipal(), sign);
        setsStoredElsewhere.merge(
            claim.name(), sign, (was, more) -> was + more == 0 ? null : was + more);
      }
    }
  }
}
