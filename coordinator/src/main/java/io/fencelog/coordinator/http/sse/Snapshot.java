package io.fencelog.coordinator.http.sse;

import io.fencelog.avro.WriteKind;
import io.fencelog.coordinator.access.Scope;
import io.fencelog.coordinator.http.Json;
import io.fencelog.coordinator.http.StateAtPosition;
import io.fencelog.coordinator.rules.State;
import io.fencelog.state.Entry;
import java.util.function.BiPredicate;
import org.jspecify.annotations.Nullable;

/**
 * One page of a snapshot of the entries at a position P, read from a state that keeps changing.
 *
 * <p>An entry last written at or before P is sent. One written since is skipped, because the stream
 * goes on with the writes after P, which include it. So nothing is missed or sent twice, and no
 * iterator stays open between pages. Any instance whose copy has reached P can serve the next page.
 */
final class Snapshot implements BiPredicate<String, Entry> {
  private static final int MAX_ROWS = 2_000;

  private final ResumePoint start;
  private final Chunk chunk;
  private int rows;
  private boolean full;

  private Snapshot(ResumePoint start) {
    this.start = start;
    chunk = new Chunk(start);
  }

  /** The page after a point, or null if this copy is not as far as the snapshot's position. */
  static @Nullable Chunk page(State state, ResumePoint start, Scope scope) {
    if (!hasReached(state, start)) {
      return null;
    }
    var page = new Snapshot(start);
    for (String prefix : scope.prefixes()) {
      if (!page.full) {
        state.entries().scan(prefix, start.row() + '\0', page);
      }
    }
    if (!page.full) {
      page.chunk.moveTo(new ResumePoint(start.after(), null));
      page.chunk.add(page.chunk.end().mark("end of snapshot"));
    }
    // The copy may have been discarded and be reloading by now, so check again.
    return hasReached(state, start) ? page.chunk : null;
  }

  private static boolean hasReached(State state, ResumePoint point) {
    StateAtPosition copy = StateAtPosition.of(state);
    return copy != null && copy.position() >= point.after().position();
  }

  @Override
  public boolean test(String row, Entry entry) {
    var point = new ResumePoint(start.after(), row);
    if (entry.getValue() != null && entry.getPosition() <= start.after().position()) {
      byte[] event = point.event(describe(row, entry));
      if (!chunk.fits(event)) {
        full = true;
        return false;
      }
      chunk.add(event);
    }
    chunk.moveTo(point);
    full = ++rows >= MAX_ROWS;
    return !full;
  }

  private static Json describe(String row, Entry entry) {
    int separator = row.indexOf(State.SEPARATOR);
    return new Json()
        .put("kind", WriteKind.WRITTEN)
        .copy(entry, "position", "index")
        .put("resource", row.substring(0, separator))
        .put("key", row.substring(separator + 1))
        .copy(entry, "version", "value", "token");
  }
}
