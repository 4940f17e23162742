package io.fencelog.coordinator.server.dashboard;

import io.fencelog.client.internal.kafka.Tail;
import io.fencelog.coordinator.server.access.Scope;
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
  static final int MAX_MARKS = 20_000;
  static final int MAX_MARKS_EACH = 200;
  static final int MAX_WATCHED = 32;
  private static final int MAX_TROUBLES = 1_000;
  private static final long MAX_BYTES_LOADED = 32 << 20;

  /**
   * Some marks, oldest first.
   *
   * @param since the time after which none is missing, or 0 if none is missing at all
   */
  record Excerpt(List<HistoryItem> marks, long since) {}

  /**
   * Fills a journal from the end of a topic, within a budget, and keeps it current.
   *
   * @param toMark gives null for a record that a timeline does not show
   */
  record Projection<T>(Function<T, @Nullable HistoryItem> toMark)
      implements OutputFollower.Projection<T, HistoryCache> {
    @Override
    public HistoryCache load(Tail<T> tail) throws InterruptedException {
      Tail.Recent<HistoryItem> recent = tail.lookBack(MAX_MARKS, MAX_BYTES_LOADED, toMark);
      var journal = new HistoryCache(recent.since());
      recent.records().forEach(journal::add);
      return journal;
    }

    @Override
    public void apply(HistoryCache journal, List<T> records) {
      records.stream().map(toMark).filter(Objects::nonNull).forEach(journal::add);
    }
  }

  private static final class Track {
    final Deque<HistoryItem> marks = new ArrayDeque<>(2);
    long since;

    Track(long since) {
      this.since = since;
    }

    void add(HistoryItem mark, int most) {
      marks.add(mark);
      if (marks.size() > most) {
        since = Math.max(since, marks.remove().at());
      }
    }
  }

  // Both maps are in least-recently-used order. A resource is in at most one of them.
  private final Map<String, Track> unwatched = new LinkedHashMap<>(16, 0.75f, true);
  private final Map<String, Track> watched = new LinkedHashMap<>();
  private final Track troubles;
  private int unwatchedMarks;

  /** The {@code since} of an {@link Excerpt} for a resource that has no track. */
  private long since;

  /** A journal that will be given every mark after a time, or from the first if that is 0. */
  HistoryCache(long since) {
    this.since = since;
    troubles = new Track(since);
  }

  synchronized void add(HistoryItem mark) {
    if (mark.showsTrouble()) {
      troubles.add(mark, MAX_TROUBLES);
    }
    Track track = watched.get(mark.resource());
    if (track != null) {
      track.add(mark, MAX_MARKS_EACH);
      return;
    }
    track = unwatched.computeIfAbsent(mark.resource(), resource -> new Track(since));
    unwatchedMarks -= track.marks.size();
    track.add(mark, MAX_MARKS_EACH);
    unwatchedMarks += track.marks.size();
    makeRoom();
  }

  /** Returns a resource's marks, and protects them from eviction while it is being viewed. */
  synchronized Excerpt watch(String resource) {
    Track track = watched.remove(resource);
    if (track == null) {
      track = unwatched.remove(resource);
      track = track == null ? new Track(since) : track;
      unwatchedMarks -= track.marks.size();
    }
    watched.put(resource, track);
    if (watched.size() > MAX_WATCHED) {
      String oldest = watched.keySet().iterator().next();
      Track left = watched.remove(oldest);
      if (left != null && !left.marks.isEmpty()) {
        unwatched.put(oldest, left);
        unwatchedMarks += left.marks.size();
        makeRoom();
      }
    }
    return new Excerpt(List.copyOf(track.marks), track.since);
  }

  /** The latest lost leases and fenced writes in a scope. */
  synchronized Excerpt troubles(Scope scope, int most) {
    var latest = new Track(troubles.since);
    troubles.marks.stream()
        .filter(mark -> scope.contains(mark.resource()))
        .forEach(mark -> latest.add(mark, most));
    return new Excerpt(List.copyOf(latest.marks), latest.since);
  }

  private void makeRoom() {
    var quietest = unwatched.values().iterator();
    while (unwatchedMarks > MAX_MARKS) {
      Track forgotten = quietest.next();
      quietest.remove();
      unwatchedMarks -= forgotten.marks.size();
      since = Math.max(since, forgotten.marks.getLast().at());
    }
  }
}
