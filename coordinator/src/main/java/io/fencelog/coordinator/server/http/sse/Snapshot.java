package io.fencelog.coordinator.server.http.sse;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.WriteKind;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.http.Json;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.state.Entry;
import org.jspecify.annotations.Nullable;

/**
 * One page of a snapshot of the entries at a position P, read from a state that keeps changing.
 *
 * <p>An entry last written at or before P is sent. One written since is skipped, because the stream
 * goes on with the writes after P, which include it. So nothing is missed or sent twice, and no
 * iterator stays open between pages. Any instance whose copy has reached P can serve the next page.
 */
final class Snapshot {
  private static final int MAX_ROWS = 2_000;

  private final ResumePoint start;
  private final Chunk chunk;
  private int rows;

  private Snapshot(ResumePoint start) {
    this.start = start;
    chunk = new Chunk(start);
  }

  /** The page after a point, or null if this copy is not as far as the snapshot's position. */
  static @Nullable Chunk page(StateQueries state, ResumePoint start, Scope scope) {
    if (!hasReached(state, start)) {
      return null;
    }
    var page = new Snapshot(start);
    if (state
        .entries()
        .under(scope.prefixes())
        .after(requireNonNull(start.row()))
        .visit(page::add)) {
      page.chunk.moveTo(new ResumePoint(start.after(), null));
      page.chunk.add(page.chunk.end().mark("end of snapshot"));
    }
    // The copy may have been discarded and be reloading by now, so check again.
    return hasReached(state, start) ? page.chunk : null;
  }

  private static boolean hasReached(StateQueries state, ResumePoint point) {
    StateAtPosition copy = StateAtPosition.of(state);
    return copy != null && copy.position() >= point.after().position();
  }

  /** Says whether there is room for more. */
  private boolean add(Selection.Row<Entry> row) {
    Entry entry = row.value();
    var point = new ResumePoint(start.after(), row.cursor());
    if (entry.getValue() != null && entry.getPosition() <= start.after().position()) {
      byte[] event = point.event(describe(row));
      if (!chunk.fits(event)) {

        return false;
      }
      chunk.add(event);
    }
    chunk.moveTo(point);
    return ++rows < MAX_ROWS;
  }

  private static Json describe(Selection.Row<Entry> row) {
    return new Json()
        .put("kind", WriteKind.WRITTEN)
        .copy(row.value(), "position", "index")
        .put("resource", row.resource())
        .put("key", row.key())
        .copy(row.value(), "version", "value", "token");
  }
}
