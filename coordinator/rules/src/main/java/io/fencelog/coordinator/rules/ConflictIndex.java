package io.fencelog.coordinator.rules;

import io.fencelog.state.Lease;
import java.util.List;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/**
 * Who conflicts: an index of all that the live leases, cool-downs and purges cover. Each is known
 * by the key of its row.
 */
final class ConflictIndex {
  /** An exclusive lease, under a hash of its owner, which takes less memory than the two names. */
  private record Owned(int ownerHash, String key) implements Comparable<Owned> {
    @Override
    public int compareTo(Owned other) {
      int byOwner = Integer.compare(ownerHash, other.ownerHash);
      return byOwner != 0 ? byOwner : key.compareTo(other.key);
    }
  }

  private final Table<Lease> leases;
  private final ClaimIndex<String> claims = new ClaimIndex<>();
  private final TreeSet<Owned> byOwner = new TreeSet<>();
  private long exclusiveGrants;

  ConflictIndex(Table<Lease> leases) {
    this.leases = leases;
  }

  /** Adds a lease, or a cool-down or purge if there is no owner. */
  void add(Claim claim, long token, @Nullable Owner owner) {
    String key = claim.key(token);
    claims.add(claim, token, key);
    if (owner != null && !claim.shared()) {
      byOwner.add(new Owned(owner.hashCode(), key));
      exclusiveGrants++;
    }
  }

  void remove(Claim claim, long token, @Nullable Owner owner) {
    claims.remove(claim, token);
    if (owner != null && !claim.shared()) {
      byOwner.remove(new Owned(owner.hashCode(), claim.key(token)));
    }
  }

  /** Something that conflicts with a claim. */
  @Nullable String inTheWayOf(Claim claim) {
    return claims.conflict(claim);
  }

  /** Whether any lease, cool-down or purge has a claim equal to this one. */
  boolean has(Claim claim) {
    return claims.last(claim, Long.MAX_VALUE) != null;
  }

  /** Something on this very name. If that is exclusive, it is the only one. */
  @Nullable String on(String name) {
    return claims.on(name);
  }

  @Nullable String above(String name) {
    return claims.above(name);
  }

  /** The names from which a subtree could cover this one. Usually there are no subtrees at all. */
  List<String> possibleRoots(String name) {
    return claims.hasSubtrees() ? Claim.ancestors(name) : List.of();
  }

  /** What the exclusive lease or cool-down on a name covers. If it has none, just the name. */
  Claim extent(String name) {
    String key = claims.hasSubtrees() ? claims.on(name) : null;
    Claim claim = key == null ? null : Claim.ofKey(key);
    return claim == null || claim.shared() ? Claim.plain(name) : claim;
  }

  /** A count that rises whenever {@link #holdsConflicting} may have turned true. */
  long exclusiveGrants() {
    return exclusiveGrants;
  }

  /** Whether an owner has an exclusive lease that conflicts with a claim. */
  boolean holdsConflicting(Owner owner, Claim claim) {
    // Exclusive leases do not overlap, so one that covers the claim's name is the only one there.
    if (isLeaseOf(owner, claims.conflict(new Claim(claim.name(), true, false)))) {
      return true;
    }
    if (!claim.subtree()) {
      return false;
    }
    var first = new Owned(owner.hashCode(), claim.name() + '/');
    var end = new Owned(owner.hashCode(), claim.name() + (char) ('/' + 1));
    for (Owned owned : byOwner.subSet(first, end)) {
      if (isLeaseOf(owner, owned.key())) {
        return true;
      }
    }
    return false;
  }

  private boolean isLeaseOf(Owner owner, @Nullable String key) {
    Lease lease = key == null ? null : leases.get(key);
    return lease != null && owner.equals(Owner.of(lease.getTerms()));
  }
}
