package io.fencelog.coordinator.server.dashboard;

import static java.util.Comparator.comparingLong;

import io.fencelog.coordinator.rules.Claim;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.state.Block;
import io.fencelog.state.Lease;
import io.fencelog.state.Waiter;
import io.fencelog.state.Wanted;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.HashSet;
import java.util.IdentityHashMap;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * Finds what is in the way of a waiter, for one request of one caller. The rules answer that from
 * indexes which only the active coordinator has, so this class works it out from the state's rows.
 *
 * <p>Only the names in the caller's scope are considered, so the members of a set that lie outside
 * it are never named and never reported as held.
 */
final class Blockers {
  /** A waiter, with a claim for each name that it waits for. */
  record Waiting(Waiter waiter, List<Claim> claims) {}

  enum Kind {
    LEASE,
    COOL_DOWN,
    PURGE,
    QUARANTINE,
    WAITER
  }

  /**
   * What keeps a waiter from its lease.
   *
   * @param claim the blocker's own
   * @param holder null unless it is a lease or a waiter
   */
  record Blocker(Kind kind, Claim claim, @Nullable String holder) {}

  private final StateQueries state;
  private final boolean quarantined;
  private final Caller caller;
  private final Map<String, Wanted> targets = new HashMap<>();

  /** The sets that wait, under the {@linkplain Selection#prefixOf key prefix} of each member. */
  private final NavigableMap<String, List<Waiting>> sets = new TreeMap<>();

  // Waiters for one resource mostly have equal claims, so each scan is made once.
  private final Map<Claim, Optional<Blocker>> held = new HashMap<>();
  private final Map<Claim, List<Waiting>> rivals = new HashMap<>();
  private final Map<Claim, Set<Owner>> exclusiveOwners = new HashMap<>();

  Blockers(StateAtPosition copy, Caller caller) {
    this.caller = caller;
    state = copy.state();
    quarantined = state.quarantinedUntil() > copy.logTime();
    state.wanted().forEach(row -> targets.put(row.cursor(), row.value()));
    targets.forEach(
        (cursor, target) -> {
          Waiter waiter = target.getResources().isEmpty() ? null : state.waiter(cursor);
          if (waiter != null) {
            var set = new Waiting(waiter, claims(target.getResources(), target));
            for (String member : target.getResources()) {
              sets.computeIfAbsent(Selection.prefixOf(member), key -> new ArrayList<>()).add(set);
            }
          }
        });
  }

  /** The waiters that name a resource, alone or in a set, in order of arrival. */
  List<Waiting> waitersFor(String resource) {
    return waiters(List.of(Selection.prefixOf(resource)), claim -> claim.name().equals(resource));
  }

  /** A lease, cool-down or purge if one is in the way, and otherwise an earlier waiter. */
  Optional<Blocker> of(Waiting waiting) {
    List<Claim> visible =
        waiting.claims().stream().filter(claim -> caller.scope().contains(claim.name())).toList();
    return visible.stream()
        .flatMap(claim -> held.computeIfAbsent(claim, this::holding).stream())
        .findFirst()
        .or(() -> visible.stream().flatMap(claim -> ahead(waiting, claim).stream()).findFirst());
  }

  private Optional<Blocker> holding(Claim claim) {
    if (quarantined) {
      return Optional.of(new Blocker(Kind.QUARANTINE, claim, null));
    }
    return leasesAgainst(claim).page(1).rows().stream()
        .findFirst()
        .map(row -> blocker(Kind.LEASE, row.claim(), Owner.of(row.value().getTerms())))
        .or(() -> block(state.blocksCovering(claim.name())))
        .or(() -> block(state.blocks().under(beneath(claim))));
  }

  private static Optional<Blocker> block(Selection<Block> blocks) {
    return blocks.page(1).rows().stream()
        .findFirst()
        .map(
            row ->
                new Blocker(
                    row.value().getPurging() ? Kind.PURGE : Kind.COOL_DOWN, row.claim(), null));
  }

  private Optional<Blocker> ahead(Waiting waiting, Claim claim) {
    Owner owner = Owner.of(waiting.waiter().getTerms());
    return rivals.computeIfAbsent(claim, this::waitersAgainst).stream()
        .takeWhile(rival -> rival.waiter().getArrival() < waiting.waiter().getArrival())
        .filter(rival -> !waitsFor(rival, owner))
        .findFirst()
        .map(
            rival ->
                blocker(
                    Kind.WAITER,
                    rival.claims().stream().filter(claim::conflictsWith).findFirst().orElseThrow(),
                    Owner.of(rival.waiter().getTerms())));
  }

  /** The rules let an owner pass a waiter that is waiting for that owner's exclusive lease. */
  private boolean waitsFor(Waiting rival, Owner owner) {
    return rival.claims().stream()
        .anyMatch(claim -> exclusiveOwners.computeIfAbsent(claim, this::owners).contains(owner));
  }

  private Set<Owner> owners(Claim claim) {
    Set<Owner> owners = new HashSet<>();
    leasesAgainst(claim)
        .where(row -> !row.claim().shared())
        .forEach(row -> owners.add(Owner.of(row.value().getTerms())));
    return owners;
  }

  private Selection<Lease> leasesAgainst(Claim claim) {
    return state
        .leasesCovering(claim.name(), beneath(claim))
        .where(row -> row.claim().conflictsWith(claim));
  }

  private List<Waiting> waitersAgainst(Claim claim) {
    List<String> prefixes = new ArrayList<>();
    Claim.ancestors(claim.name()).forEach(name -> prefixes.add(Selection.prefixOf(name)));
    prefixes.add(Selection.prefixOf(claim.name()));
    prefixes.addAll(beneath(claim));
    return waiters(prefixes, claim::conflictsWith);
  }

  /** Of the waiters and the sets with a member under some keys, those with a matching claim. */
  private List<Waiting> waiters(List<String> keyPrefixes, Predicate<Claim> matches) {
    Set<Waiting> found = Collections.newSetFromMap(new IdentityHashMap<>());
    for (String prefix : keyPrefixes) {
      for (var member : sets.tailMap(prefix).entrySet()) {
        if (!member.getKey().startsWith(prefix)) {
          break;
        }
        found.addAll(member.getValue());
      }
    }
    var plain = new Wanted(List.of(), false, false);
    state
        .waiters()
        .under(keyPrefixes)
        .forEach(
            row -> {
              Wanted target = targets.getOrDefault(row.cursor(), plain);
              if (target.getResources().isEmpty()) {
                found.add(new Waiting(row.value(), claims(List.of(row.resource()), target)));
              }
            });
    return found.stream()
        .filter(each -> each.claims().stream().anyMatch(matches))
        .sorted(comparingLong(each -> each.waiter().getArrival()))
        .toList();
  }

  private Blocker blocker(Kind kind, Claim claim, Owner owner) {
    boolean shown = caller.maySeeHolder(claim.name(), owner.principal());
    return new Blocker(kind, claim, shown ? owner.holder() : Caller.HIDDEN);
  }

  private static List<Claim> claims(List<String> names, Wanted target) {
    return names.stream()
        .map(name -> new Claim(name, target.getShared(), target.getSubtree()))
        .toList();
  }

  private static List<String> beneath(Claim claim) {
    return claim.subtree() ? List.of(claim.name() + '/') : List.of();
  }
}
