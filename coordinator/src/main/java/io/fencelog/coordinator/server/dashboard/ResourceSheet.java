package io.fencelog.coordinator.server.dashboard;

import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.state.Block;
import io.fencelog.state.EndedLease;
import io.fencelog.state.Entry;
import io.fencelog.state.Waiter;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the state knows of one resource.
 *
 * @param blocked what keeps it from everyone although it has no lease
 * @param last the latest lease to have ended
 * @param queue the holders that are next in line
 * @param nextKey the key with which the next page of entries starts
 */
record ResourceSheet(
    @Nullable LeaseRow lease,
    @Nullable Blocked blocked,
    @Nullable Ended last,
    int waiters,
    List<String> queue,
    List<EntryRow> entries,
    @Nullable String nextKey) {
  private static final int QUEUE_SHOWN = 5;
  private static final int ENTRIES_SHOWN = 20;

  /** A purge that is under way, or else a cool-down that ends at a time on the log's clock. */
  record Blocked(boolean purging, long until) {}

  record Ended(long token, String cause) {}

  static ResourceSheet of(StateAtPosition copy, String resource, String fromKey) {
    StateQueries state = copy.state();
    var waiters = new ArrayList<Waiter>();
    state.waiters(resource).forEach(row -> waiters.add(row.value()));
    Block block = state.block(resource);
    Selection.Page<Entry> entries =
        state.isBeingPurged(resource)
            ? new Selection.Page<>(List.of(), null)
            : state.entries(resource, fromKey).page(ENTRIES_SHOWN);
    EndedLease ended = state.endedLease(resource);
    return new ResourceSheet(
        LeaseRow.of(copy, resource),
        block == null ? null : new Blocked(block.getPurging(), block.getDueAt()),
        ended == null ? null : new Ended(ended.getToken(), ended.getCause()),
        waiters.size(),
        waiters.stream()
            .sorted(Comparator.comparingLong(Waiter::getArrival))
            .limit(QUEUE_SHOWN)
            .map(waiter -> waiter.getTerms().getHolder())
            .toList(),
        entries.rows().stream().map(row -> EntryRow.of(row.key(), row.value())).toList(),
        entries.next() == null ? null : entries.next().key());
  }
}
