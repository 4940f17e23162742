package io.fencelog.coordinator.failover;

import java.util.Collection;
import java.util.Comparator;
import java.util.HashSet;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Spreads the active roles of several namespaces over the processes that serve them. Each namespace
 * is a consumer group of its own, so no assignor sees them all. Instead, an active coordinator's
 * heartbeats say how many namespaces its process decides, and a process that decides at least two
 * fewer claims one of them. Each such move makes the spread more even, so the moves come to an end.
 *
 * <p>A hand-over pauses a namespace briefly. So a process claims one at a time, only once its copy
 * of the state is current, and only after the imbalance has lasted a while. That wait doubles when
 * a claim fails or a claimed role is lost again, so that work does not keep returning to a process
 * that keeps stalling.
 *
 * <p>It has no I/O or clock, and its times are milliseconds. One thread at a time may use it.
 */
public final class Balancer {
  /** This process's coordinator of one namespace. */
  public interface Candidate {
    /** Whether it has the active role, even if it is still loading the state. */
    boolean isActive();

    boolean isStandby();

    /** Whether it could take over quickly. */
    boolean isCurrent();

    /** How many namespaces the active coordinator's process decides, or 0 if that is unknown. */
    int activesOfPeer();

    void claim(RoleClaim role);
  }

  private static final long SHORTEST_WAIT_MS = 5_000;
  private static final long LONGEST_WAIT_MS = 300_000;
  private static final long SETBACKS_REMEMBERED_MS = 900_000;
  private static final long CLAIM_TIMEOUT_MS = 15_000;

  private static final Comparator<Candidate> PREFERENCE =
      Comparator.comparingInt(Candidate::activesOfPeer)
          .thenComparing(Candidate::isCurrent)
          .thenComparing(Candidate::isStandby);

  private final Set<Candidate> won = new HashSet<>();
  private @Nullable Candidate claimant;
  private long claimedAt;
  private @Nullable Long unevenSince;
  private long waitMs = SHORTEST_WAIT_MS;
  private long setbackAt;

  /** Call this about once a second, with the coordinators that are running. */
  public void check(Collection<Candidate> candidates, long now) {
    if (won.removeIf(candidate -> !candidate.isActive())) {
      backOff(now);
    } else if (now - setbackAt >= SETBACKS_REMEMBERED_MS) {
      waitMs = SHORTEST_WAIT_MS;
    }
    if (claimant != null) {
      follow(claimant, now);
      return;
    }
    Candidate chosen = choose(candidates, now);
    if (chosen != null && chosen.isCurrent()) {
      claimant = chosen;
      claimedAt = now;
    }
    RoleClaim role = claimant == null ? RoleClaim.STANDBY : RoleClaim.ACTIVE;
    candidates.forEach(
        candidate -> candidate.claim(candidate.equals(chosen) ? role : RoleClaim.NONE));
  }

  /** The namespace that should move here, if one is due to. */
  private @Nullable Candidate choose(Collection<Candidate> candidates, long now) {
    long own = candidates.stream().filter(Candidate::isActive).count();
    Candidate best =
        candidates.stream()
            .filter(candidate -> !candidate.isActive() && candidate.activesOfPeer() >= own + 2)
            .max(PREFERENCE)
            .orElse(null);
    if (best == null) {
      unevenSince = null;
      return null;
    }
    if (unevenSince == null) {
      unevenSince = now;
    }
    return now - unevenSince >= waitMs ? best : null;
  }

  /** A claim must outlast two rebalances: the first only takes the role from its holder. */
  private void follow(Candidate candidate, long now) {
    if (candidate.isActive()) {
      won.add(candidate);
    } else if (now - claimedAt >= CLAIM_TIMEOUT_MS) {
      backOff(now);
    } else {
      return;
    }
    candidate.claim(RoleClaim.NONE);
    claimant = null;
  }

  private void backOff(long now) {
    waitMs = Math.min(2 * waitMs, LONGEST_WAIT_MS);
    setbackAt = now;
    unevenSince = null;
  }
}
