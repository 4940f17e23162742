package io.fencelog.coordinator.server.dashboard.queues;

import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.state.QueueHead;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A page of the queues that have tasks, by name.
 *
 * @param next the cursor of the next page, or null if this is the last
 */
public record QueueListing(List<QueueRow> queues, @Nullable String next) {
  private static final int PAGE = 50;

  /** Lists the queues whose names start with a prefix, and all of whose tasks are in a scope. */
  public static QueueListing of(StateQueries state, Scope scope, String prefix, String after) {
    // A key for "jobs/" may read the queue "jobs", whose own name is outside that prefix.
    var names = new Scope(scope.prefixes().stream().map(p -> p.replaceFirst("/\\z", "")).toList());
    Selection.Page<QueueHead> page =
        state
            .queues()
            .under(names.within(prefix).prefixes())
            .after(after)
            .where(row -> scope.contains(row.cursor() + '/'))
            .page(PAGE);
    return new QueueListing(
        page.rows().stream().map(row -> QueueRow.of(state, row.cursor(), row.value())).toList(),
        page.cursor());
  }
}
