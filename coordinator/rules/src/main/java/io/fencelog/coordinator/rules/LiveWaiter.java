package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.RuleVersion.V2;

import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.state.Waiter;
import io.fencelog.state.Wanted;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** A waiter's row, and what it waits for. Two are equal only if they are the same object. */
final class LiveWaiter {
  /** The order of arrival. Only waiters from rule version 1 can tie, and those do not conflict. */
  static final Comparator<LiveWaiter> ORDER =
      Comparator.comparingLong(LiveWaiter::arrival).thenComparing(waiter -> waiter.home);

  private static final Comparator<Claim> BY_NAME = Comparator.comparing(Claim::name);

  /** The resource under which it is stored and scheduled. For a set, the least of the names. */
  final String home;

  final Waiter row;
  final List<Claim> claims;
  final boolean isSet;

  private final List<Claim> byName;
  private int lastMatch;

  /** The last owner that it was found not to wait for, as of a number of exclusive grants. */
  private @Nullable Owner lastMiss;

  private long grantsAtMiss;

  /**
   * @param target null for an exclusive lease on the one resource
   */
  LiveWaiter(String home, Waiter row, @Nullable Wanted target) {
    this.home = home;
    this.row = row;
    isSet = target != null && !target.getResources().isEmpty();
    claims =
        target == null
            ? List.of(Claim.plain(home))
            : (isSet ? target.getResources() : List.of(home))
                .stream()
                    .map(name -> new Claim(name, target.getShared(), target.getSubtree()))
                    .toList();
    byName = isSet ? claims.stream().sorted(BY_NAME).toList() : claims;
  }

  long arrival() {
    return row.getArrival();
  }

  Owner owner() {
    return Owner.of(row.getTerms());
  }

  void announceOffer(LiveLease offered, Step step) {
    Outcome notice = Outcomes.of(OutcomeKind.OFFERED, offered.token());
    notice.setTicket(offered.terms().getTicket());
    if (step.since(V2)) {
      // With the terms, the waiter can bound its deadline, and so start work before it confirms.
      notice.setRemainingMs(LeaseTimeline.deadlineFrom(offered.row(), step.now) - step.now);
      notice.setTtlMs(offered.terms().getTtlMs());
      notice.setGraceMs(offered.terms().getGraceMs());
    }
    step.notice(row.getAddress(), home, Outcomes.flagged(offered.claim(), notice));
  }

  /**
   * Whether it waits for an exclusive lease of an owner. A large pool or set asks this once for
   * each of its names, so it begins at the claim that matched last, and remembers the last miss.
   */
  boolean waitsFor(Owner owner, ConflictIndex conflicts) {
    if (owner.equals(lastMiss) && grantsAtMiss == conflicts.exclusiveGrants()) {
      return false;
    }
    for (int tried = 0; tried < claims.size(); tried++) {
      if (conflicts.holdsConflicting(owner, claims.get(lastMatch))) {
        return true;
      }
      lastMatch = (lastMatch + 1) % claims.size();
    }
    lastMiss = isSet ? owner : null;
    grantsAtMiss = conflicts.exclusiveGrants();
    return false;
  }

  /** One of its claims that conflicts with another: on that name, above it, or beneath it. */
  @Nullable Claim conflictWith(Claim other) {
    List<String> starts = new ArrayList<>(List.of(other.name()));
    starts.addAll(Claim.ancestors(other.name()));
    starts.add(other.name() + '/');
    for (String start : starts) {
      int found = Collections.binarySearch(byName, Claim.plain(start), BY_NAME);
      int next = found >= 0 ? found : -found - 1;
      if (next < byName.size() && byName.get(next).conflictsWith(other)) {
        return byName.get(next);
      }
    }
    return null;
  }

  /** Whether it has no {@link Wanted} row. */
  boolean isPlain() {
    return !isSet && !claims.get(0).shared() && !claims.get(0).subtree();
  }

  /**
   * Whether it may wait for a name that a later, conflicting request does not claim. If not, any
   * exclusive lease that blocks this waiter blocks that request too, so the exception in {@link
   * Waiters#ahead} cannot let the request overtake it.
   *
   * @param others the later request's claims
   */
  boolean mayWantMoreThan(List<Claim> others) {
    return (claims.size() > 1 || claims.get(0).subtree()) && !claims.equals(others);
  }
}
