package io.fencelog.coordinator.rules;

import io.fencelog.state.Lease;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Counts the leases and waiters as they change, so that metrics need no scan. A resource is taken
 * out of the count while a step has it open. No decision depends on this.
 */
public final class LeaseCounts {
  private record Warned(long deadline, String resource) {}

  /**
   * Nothing is done to a lease when its grace begins, so those that are heading for it wait here: a
   * count for each deadline still to come.
   */
  private final NavigableMap<Long, Integer> atRiskUntil = new TreeMap<>();

  private final NavigableMap<Long, Integer> cappedUntil = new TreeMap<>();
  private final NavigableSet<Warned> warned =
      new TreeSet<>(Comparator.comparingLong(Warned::deadline).thenComparing(Warned::resource));
  private long now = -1;
  private int leases;
  private int atRisk;
  private int inGrace;
  private int waiters;

  LeaseCounts() {}

  /** The live leases, with those at risk and in grace. */
  public int leases() {
    return leases;
  }

  /** The leases that have had their warning, and have not reached their deadline. */
  public int atRisk() {
    return atRisk;
  }

  public int inGrace() {
    return inGrace;
  }

  public int waiters() {
    return waiters;
  }

  /** How many leases have had their warning, whether they are in grace yet or not. */
  public int warned() {
    return warned.size();
  }

  /** The resources of those with the earliest deadlines. */
  public List<String> firstWarned(int most) {
    return warned.stream().limit(most).map(Warned::resource).toList();
  }

  /** Counts a resource in, with a sign of 1, or out, with -1. */
  void count(String resource, @Nullable Lease lease, int queued, int sign) {
    waiters += sign * queued;
    if (lease == null) {
      return;
    }
    leases += sign;
    long deadline = lease.getDeadline();
    if (lease.getAtRisk() && sign > 0) {
      warned.add(new Warned(deadline, resource));
    } else if (lease.getAtRisk()) {
      warned.remove(new Warned(deadline, resource));
    }
    // A maximum hold can bring the deadline before the warning.
    if (lease.getAtRisk() || (lease.getConfirmed() && deadline < Leases.atRiskAt(lease))) {
      if (deadline <= now) {
        inGrace += sign;
      } else {
        atRisk += lease.getAtRisk() ? sign : 0;
        (lease.getAtRisk() ? atRiskUntil : cappedUntil)
            .merge(deadline, sign, (was, change) -> was + change == 0 ? null : was + change);
      }
    }
  }

  void advance(long logTime) {
    now = logTime;
    int due = takeDue(atRiskUntil);
    atRisk -= due;
    inGrace += due + takeDue(cappedUntil);
  }

  private int takeDue(NavigableMap<Long, Integer> counts) {
    int due = 0;
    while (!counts.isEmpty() && counts.firstKey() <= now) {
      due += counts.pollFirstEntry().getValue();
    }
    return due;
  }
}
