package io.fencelog.coordinator.server.http.api;

import io.fencelog.avro.Event;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;

/**
 * The leases that were lately revoked or transferred, and the callers that wait to hear of theirs.
 * It only saves a holder the wait for its next renewal, so it may forget. Thread-safe.
 */
@SuppressWarnings("CollectionUndefinedEquality") // A watcher is its future, by identity.
public final class RecentLosses {
  /** Enough to cover the moment between two requests of a caller. */
  private static final int REMEMBERED = 2_000;

  record Lease(String principal, String resource, long token) {}

  private final Map<Lease, Event> recent = new LinkedHashMap<>();
  private final Map<Lease, Set<CompletableFuture<Void>>> watchers = new HashMap<>();

  /** Takes in the event that ended a lease. */
  public void add(Event ended) {
    var lease = new Lease(ended.getPrincipal(), ended.getResource(), ended.getToken());
    List<CompletableFuture<Void>> woken;
    synchronized (this) {
      recent.put(lease, ended);
      if (recent.size() > REMEMBERED) {
        recent.remove(recent.keySet().iterator().next());
      }
      woken = new ArrayList<>(watchers.getOrDefault(lease, Set.of()));
    }
    woken.forEach(watcher -> watcher.complete(null));
  }

  /**
   * Completes the future once one of these leases is lost. Its owner calls {@link #unwatch} then.
   */
  synchronized void watch(List<Lease> leases, CompletableFuture<Void> watcher) {
    if (leases.stream().anyMatch(recent::containsKey)) {
      watcher.complete(null);
    } else {
      leases.forEach(
          lease -> watchers.computeIfAbsent(lease, none -> new HashSet<>(2)).add(watcher));
    }
  }

  /** Ends a watch, and returns the events of those leases that are lost. */
  synchronized List<Event> unwatch(List<Lease> leases, CompletableFuture<Void> watcher) {
    for (Lease lease : leases) {
      watchers.computeIfPresent(
          lease, (same, all) -> all.remove(watcher) && all.isEmpty() ? null : all);
    }
    return leases.stream().map(recent::get).filter(Objects::nonNull).toList();
  }
}
