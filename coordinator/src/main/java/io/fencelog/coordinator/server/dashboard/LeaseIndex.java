package io.fencelog.coordinator.server.dashboard;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Event;
import io.fencelog.client.Position;
import io.fencelog.client.internal.kafka.Tail;
import io.fencelog.coordinator.rules.Claim;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.server.outputs.OutputFollower;
import io.fencelog.coordinator.streams.StateView;
import io.fencelog.state.Lease;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.TreeMap;
import java.util.TreeSet;

/**
 * The live leases in the order in which the page lists them: those at risk by deadline, then the
 * rest by name. It holds only fields that an ordinary renewal does not change, so events are enough
 * to keep it current. Thread-safe.
 */
final class LeaseIndex {
  private static final long SAFE = Long.MAX_VALUE;

  /**
   * One page of leases.
   *
   * @param keys those of their rows in the state
   * @param leading how many of them, at the start, are at risk or in grace
   * @param live how many leases the scope has
   * @param atRisk how many of the live ones are at risk or in grace
   * @param matches how many of the live ones the search finds
   * @param matchesAtRisk how many of the matches are at risk or in grace
   */
  record Page(
      List<String> keys, int leading, int live, int atRisk, int matches, int matchesAtRisk) {}

  /**
   * The deadline is {@link #SAFE} unless the lease is at risk. The key begins with the resource, so
   * it is in a scope whenever the resource is.
   */
  private record Row(
      String key,
      String holder,
      String foldedName,
      String foldedHolder,
      long token,
      long deadline) {
    Row(String key, String holder, long token, long deadline) {
      this(key, holder, Search.fold(Claim.ofKey(key).name()), Search.fold(holder), token, deadline);
    }

    boolean matches(Search search) {
      return (search.holder().isEmpty() || search.holder().equals(holder))
          && (foldedName.contains(search.text())
              || foldedHolder.contains(search.text())
              || token == search.token());
    }
  }

  /**
   * Fills an index with one scan of the state, and keeps it current from the events.
   *
   * <p>Decisions go on during the scan, so it may miss a lease that was granted since the last
   * commit, and a standby's copy may be older still. The events are therefore applied from the last
   * committed event or the copy's position, whichever is earlier.
   */
  record Projection(StateView view) implements OutputFollower.Projection<Event, LeaseIndex> {
    @Override
    public LeaseIndex load(Tail<Event> events) throws InterruptedException {
      var index = new LeaseIndex();
      Position published = events.seekToEnd();
      Position scanned =
          StateAtPosition.read(
              view,
              copy -> {
                copy.state().leases().forEach(row -> index.add(row.cursor(), row.value()));
                return new Position(copy.position(), Integer.MAX_VALUE);
              });
      if (scanned.compareTo(published) < 0) {
        events.seek(scanned);
      }
      return index;
    }

    @Override
    public void apply(LeaseIndex index, List<Event> events) {
      events.forEach(index::apply);
    }
  }

  private final TreeMap<String, Row> byKey = new TreeMap<>();
  private final TreeSet<Row> atRisk =
      new TreeSet<>(Comparator.comparingLong(Row::deadline).thenComparing(Row::key));

  synchronized void add(String key, Lease lease) {
    long deadline = lease.getAtRisk() ? lease.getDeadline() : SAFE;
    put(new Row(key, lease.getTerms().getHolder(), lease.getToken(), deadline));
  }

  /** Applies an event. Replaying old events is harmless, since a key's last event wins. */
  synchronized void apply(Event event) {
    switch (event.getKind()) {
      case GRANTED, GRANTED_SHARED, RECOVERED -> put(row(event, SAFE));
      case AT_RISK ->
          put(row(event, event.getLogTime() + requireNonNullElse(event.getRemainingMs(), 0L)));
      case RELEASED, EXPIRED, REVOKED, TRANSFERRED -> {
        Row old = byKey.remove(key(event));
        if (old != null) {
          atRisk.remove(old);
        }
      }
      default -> {}
    }
  }

  synchronized Page page(Scope scope, Search search, int skip, int limit) {
    // Without a filter the counts are already known, so the loops can stop when the page is full.
    boolean everything = search.isEmpty() && scope.equals(Scope.ALL);
    var keys = new ArrayList<String>();
    int risky = 0;
    int safe = 0;
    int matches = 0;
    for (Row row : atRisk) {
      if (everything && keys.size() == limit) {
        break;
      }
      if (scope.contains(row.key())) {
        risky++;
        if (row.matches(search) && matches++ >= skip && keys.size() < limit) {
          keys.add(row.key());
        }
      }
    }
    int leading = keys.size();
    int matchesAtRisk = matches;
    for (String prefix : scope.prefixes()) {
      for (Row row : byKey.tailMap(prefix).values()) {
        if (!row.key().startsWith(prefix) || (everything && keys.size() == limit)) {
          break;
        }
        if (row.deadline() == SAFE) {
          safe++;
          if (row.matches(search) && matches++ >= skip && keys.size() < limit) {
            keys.add(row.key());
          }
        }
      }
    }
    return everything
        ? new Page(keys, leading, byKey.size(), atRisk.size(), byKey.size(), atRisk.size())
        : new Page(keys, leading, risky + safe, risky, matches, matchesAtRisk);
  }

  private void put(Row row) {
    Row old = byKey.put(row.key(), row);
    if (old != null) {
      atRisk.remove(old);
    }
    if (row.deadline() != SAFE) {
      atRisk.add(row);
    }
  }

  private static Row row(Event event, long deadline) {
    return new Row(key(event), event.getHolder(), event.getToken(), deadline);
  }

  private static String key(Event event) {
    boolean shared = Boolean.TRUE.equals(event.getShared());
    boolean subtree = Boolean.TRUE.equals(event.getSubtree());
    return new Claim(event.getResource(), shared, subtree).key(event.getToken());
  }
}
