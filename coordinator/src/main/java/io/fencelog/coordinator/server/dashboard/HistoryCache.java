package io.fencelog.coordinator.server.dashboard;

import io.fencelog.client.internal.kafka.Tail;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.dashboard.HistoryItem.Refusal;
import io.fencelog.coordinator.server.outputs.OutputFollower;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A bounded cache of one topic's latest {@link HistoryItem}s, by resource. When it is full it
 * evicts the resources that have been quiet longest, except those that somebody is viewing.
 * Thread-safe.
 */
final class HistoryCache {
  static final int MAX_ITEMS = 20_000;
  static final int MAX_ITEMS_EACH = 200;
  static final int MAX_WATCHED = 32;
  static final int MAX_INCIDENTS = 1_000;
  private static final long MAX_BYTES_LOADED = 32 << 20;

  /**
   * Some items, oldest first.
   *
   * @param since the time after which none is missing, or 0 if none is missing at all
   */
  record Excerpt(List<HistoryItem> items, long since) {}

  /** The latest of the incidents that a search finds, and how many it finds. */
  record Incidents(List<HistoryItem> items, int matches, long since) {}

  /**
   * Fills a cache from the end of a topic, within a budget, and keeps it current.
   *
   * @param toItem gives null for a record that a timeline does not show
   */
  record Projection<T>(Function<T, @Nullable HistoryItem> toItem)
      implements OutputFollower.Projection<T, HistoryCache> {
    @Override
    public HistoryCache load(Tail<T> tail) throws InterruptedException {
      Tail.Recent<HistoryItem> recent = tail.lookBack(MAX_ITEMS, MAX_BYTES_LOADED, toItem);
      var cache = new HistoryCache(recent.since());
      recent.records().forEach(cache::add);
      return cache;
    }

    @Override
    public void apply(HistoryCache cache, List<T> records) {
      records.stream().map(toItem).filter(Objects::nonNull).forEach(cache::add);
    }
  }

  private static final class History {
    final Deque<HistoryItem> items = new ArrayDeque<>(2);
    long since;

    History(long since) {
      this.since = since;
    }

    /** Adds an item. A refusal takes the place of one that it repeats, and counts it. */
    void add(HistoryItem item, int most) {
      Refusal latest = item.refusal();
      Refusal earlier = latest == null ? null : removeRepeated(item);
      items.add(latest == null || earlier == null ? item : item.with(latest.after(earlier)));
      if (items.size() > most) {
        since = Math.max(since, items.remove().at());
      }
    }

    private @Nullable Refusal removeRepeated(HistoryItem item) {
      for (var latestFirst = items.descendingIterator(); latestFirst.hasNext(); ) {
        HistoryItem other = latestFirst.next();
        if (item.repeats(other)) {
          latestFirst.remove();
          return other.refusal();
        }
      }
      return null;
    }

    /** A refusal names only a token. The events of that lease say whose it is. */
    HistoryItem withOwner(HistoryItem item) {
      Refusal refusal = item.refusal();
      if (refusal != null && item.token() != null) {
        for (HistoryItem other : items) {
          Owner owner = item.token().equals(other.token()) ? other.owner() : null;
          if (owner != null) {
            return item.with(refusal.ownedBy(owner));
          }
        }
      }
      return item;
    }
  }

  // Both maps are in least-recently-used order. A resource is in at most one of them.
  private final Map<String, History> unwatched = new LinkedHashMap<>(16, 0.75f, true);
  private final Map<String, History> watched = new LinkedHashMap<>();
  private final History incidents;
  private int unwatchedItems;

  /** The {@code since} of an {@link Excerpt} for a resource that has no history. */
  private long since;

  /** A cache that will be given every item after a time, or from the first if that is 0. */
  HistoryCache(long since) {
    this.since = since;
    incidents = new History(since);
  }

  synchronized void add(HistoryItem given) {
    History history = watched.get(given.resource());
    boolean isWatched = history != null;
    if (history == null) {
      history = unwatched.computeIfAbsent(given.resource(), resource -> new History(since));
    }
    HistoryItem item = history.withOwner(given);
    if (item.incident()) {
      incidents.add(item, MAX_INCIDENTS);
    }
    int before = history.items.size();
    history.add(item, MAX_ITEMS_EACH);
    if (!isWatched) {
      unwatchedItems += history.items.size() - before;
      makeRoom();
    }
  }

  /** Returns a resource's items, and protects them from eviction while it is being viewed. */
  synchronized Excerpt watch(String resource) {
    History history = watched.remove(resource);
    if (history == null) {
      history = unwatched.remove(resource);
      history = history == null ? new History(since) : history;
      unwatchedItems -= history.items.size();
    }
    watched.put(resource, history);
    if (watched.size() > MAX_WATCHED) {
      String oldest = watched.keySet().iterator().next();
      History left = watched.remove(oldest);
      if (left != null && !left.items.isEmpty()) {
        unwatched.put(oldest, left);
        unwatchedItems += left.items.size();
        makeRoom();
      }
    }
    return new Excerpt(List.copyOf(history.items), history.since);
  }

  /** The latest lost leases and fenced writes in a scope. */
  synchronized Incidents incidents(Scope scope, Search search, int most) {
    List<HistoryItem> found =
        incidents.items.stream()
            .filter(item -> scope.contains(item.resource()) && item.matches(search))
            .toList();
    return new Incidents(
        found.subList(Math.max(0, found.size() - most), found.size()),
        found.size(),
        incidents.since);
  }

  private void makeRoom() {
    var quietest = unwatched.values().iterator();
    while (unwatchedItems > MAX_ITEMS) {
      History forgotten = quietest.next();
      quietest.remove();
      unwatchedItems -= forgotten.items.size();
      since = Math.max(since, forgotten.items.getLast().at());
    }
  }
}
