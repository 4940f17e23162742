package io.fencelog.coordinator.server.dashboard;

import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.state.EndedLease;
import io.fencelog.state.Entry;
import io.fencelog.state.Lease;
import io.fencelog.state.Waiter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the state knows of one resource.
 *
 * @param leases the first of those that cover it, outermost first. Only shared ones can be several
 * @param moreLeases whether others cover it too
 * @param blocked what keeps it from everyone although it has no lease
 * @param last the latest lease to have ended
 * @param queue the holders that are next in line
 * @param nextKey the key with which the next page of entries starts
 */
record ResourceDetail(
    List<LeaseRow> leases,
    boolean moreLeases,
    @Nullable Blocked blocked,
    @Nullable Ended last,
    int waiters,
    List<String> queue,
    List<EntryRow> entries,
    @Nullable String nextKey) {
  private static final int LEASES_SHOWN = 20;
  private static final int QUEUE_SHOWN = 5;
  private static final int ENTRIES_SHOWN = 20;

  /** A purge that is under way, or else a cool-down that ends at a time on the log's clock. */
  record Blocked(String resource, boolean purging, long until) {}

  record Ended(long token, String cause) {}

  static ResourceDetail of(StateAtPosition copy, String resource, String fromKey, Caller caller) {
    StateQueries state = copy.state();
    Selection.Page<Lease> leases = state.leasesCovering(resource, List.of()).page(LEASES_SHOWN);
    List<Waiter> waiters = state.waitersFor(List.of(resource)).getOrDefault(resource, List.of());
    Blocked blocked =
        state.blocksCovering(resource).page(1).rows().stream()
            .map(
                row ->
                    new Blocked(row.resource(), row.value().getPurging(), row.value().getDueAt()))
            .findFirst()
            .orElse(null);
    Selection.Page<Entry> entries =
        state.isBeingPurged(resource)
            ? new Selection.Page<>(List.of(), null)
            : state.entries(resource, fromKey).page(ENTRIES_SHOWN);
    EndedLease ended = state.endedLease(resource);
    return new ResourceDetail(
        LeaseRow.of(copy, leases.rows(), caller),
        leases.next() != null,
        blocked,
        ended == null ? null : new Ended(ended.getToken(), ended.getCause()),
        waiters.size(),
        waiters.stream().limit(QUEUE_SHOWN).map(waiter -> waiter.getTerms().getHolder()).toList(),
        entries.rows().stream().map(row -> EntryRow.of(row.key(), row.value())).toList(),
        entries.next() == null ? null : entries.next().key());
  }
}
