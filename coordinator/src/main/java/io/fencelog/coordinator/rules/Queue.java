package io.fencelog.coordinator.rules;

import io.fencelog.state.Waiter;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** One resource's waiters, indexed so that no command has to look at them all. */
final class Queue {
  private final Map<String, Waiter> byTicket = new HashMap<>();
  private final TreeSet<Waiter> byArrival =
      new TreeSet<>(Comparator.comparingLong(Waiter::getArrival));
  private final TreeSet<Waiter> byLapse =
      new TreeSet<>(
          Comparator.comparingLong(Queue::lapsesAt).thenComparingLong(Waiter::getArrival));

  static long lapsesAt(Waiter waiter) {
    return Math.min(waiter.getWaitUntil(), waiter.getAliveUntil());
  }

  /** A waiter's key includes the principal, because tickets are scoped to their principal. */
  static String key(Waiter waiter) {
    return State.key(waiter.getTerms().getPrincipal(), waiter.getTerms().getTicket());
  }

  /** Adds a waiter. Its times are sort keys, so they must not change while it is in the queue. */
  void add(Waiter waiter) {
    byTicket.put(key(waiter), waiter);
    byArrival.add(waiter);
    byLapse.add(waiter);
  }

  void remove(Waiter waiter) {
    byTicket.remove(key(waiter));
    byArrival.remove(waiter);
    byLapse.remove(waiter);
  }

  @Nullable Waiter find(String principal, String ticket) {
    return byTicket.get(State.key(principal, ticket));
  }

  int size() {
    return byTicket.size();
  }

  Waiter first() {
    return byArrival.first();
  }

  Waiter nextToLapse() {
    return byLapse.first();
  }

  long nextArrival() {
    return byArrival.isEmpty() ? 0 : byArrival.last().getArrival() + 1;
  }
}
