package io.fencelog.coordinator.rules;

import io.fencelog.state.Lease;
import java.util.Comparator;
import java.util.List;
import java.util.NavigableMap;
import java.util.NavigableSet;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * Counts the leases and waiters as they change, so that metrics need no scan. A lease is subtracted
 * from the counts before a change, and added back after it. No decision depends on these counts.
 */
public final class LeaseCounts {
  private record Warned(long deadline, String key) {}

  /**
   * The number of leases for each future deadline: here those that are at risk, and below those
   * that a maximum hold ends first. No row changes when a lease's grace period begins, so these
   * maps are what moves leases into the grace count.
   */
  private final NavigableMap<Long, Integer> atRiskUntil = new TreeMap<>();

  private final NavigableMap<Long, Integer> cappedUntil = new TreeMap<>();
  private final NavigableSet<Warned> warned =
      new TreeSet<>(Comparator.comparingLong(Warned::deadline).thenComparing(Warned::key));
  private long now = -1;
  private int leases;
  private int atRisk;
  private int inGrace;
  private int waiters;

  LeaseCounts() {}

  /** The number of live leases, including those that are at risk or in grace. */
  public int leases() {
    return leases;
  }

  /** The number of leases that have had their at-risk event and are before their deadline. */
  public int atRisk() {
    return atRisk;
  }

  public int inGrace() {
    return inGrace;
  }

  public int waiters() {
    return waiters;
  }

  /** The number of leases that have had their at-risk event, including those now in grace. */
  public int warned() {
    return warned.size();
  }

  /** The row keys of the leases that have had their at-risk event, earliest deadline first. */
  public List<String> firstWarned(int most) {
    return warned.stream().limit(most).map(Warned::key).toList();
  }

  void countWaiter(int sign) {
    waiters += sign;
  }

  /** Adds a lease to the counts if the sign is 1, and subtracts it if the sign is -1. */
  void count(String key, Lease lease, int sign) {
    leases += sign;
    long deadline = lease.getDeadline();
    if (lease.getAtRisk() && sign > 0) {
      warned.add(new Warned(deadline, key));
    } else if (lease.getAtRisk()) {
      warned.remove(new Warned(deadline, key));
    }
    // A maximum hold can put the deadline before the time of the at-risk event.
    if (lease.getAtRisk() || (lease.getConfirmed() && deadline < LeaseTimeline.atRiskAt(lease))) {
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
