package io.fencelog.coordinator.server.dashboard;

import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.dashboard.Blockers.Kind;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.state.EndedLease;
import io.fencelog.state.Entry;
import io.fencelog.state.Lease;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * What the state knows of one resource.
 *
 * @param leases those that cover it, outermost first. Only shared ones can be several
 * @param blocked what keeps it from everyone although it has no lease
 * @param last the latest lease to have ended
 * @param nextKey the key with which the next page of entries starts
 */
record ResourceDetail(
    Page<LeaseRow> leases,
    Page<WaiterRow> waiters,
    @Nullable Blocked blocked,
    @Nullable Ended last,
    List<EntryRow> entries,
    @Nullable String nextKey) {
  private static final int PAGE = 20;

  /** Which resource, and which page of each of its lists. Pages are numbered from 1. */
  record Query(String resource, int leasePage, int waiterPage, String fromKey) {}

  /** Some of a list's rows. */
  record Page<T>(List<T> rows, int page, int pageSize, int total) {
    /** A page beyond the end gives the last one, since a list may shrink while it is shown. */
    static <A, T> Page<T> of(List<A> all, int wanted, Function<List<A>, List<T>> toRows) {
      int page = Math.min(wanted, Math.max(1, (all.size() + PAGE - 1) / PAGE));
      List<A> part = all.subList((page - 1) * PAGE, Math.min(all.size(), page * PAGE));
      return new Page<>(toRows.apply(part), page, PAGE, all.size());
    }
  }

  /**
   * A purge that is under way, or a cool-down or quarantine that ends at a time on the log's clock.
   */
  record Blocked(Kind kind, String resource, long until) {
    static @Nullable Blocked of(StateAtPosition copy, String resource) {
      long quarantinedUntil = copy.state().quarantinedUntil();
      if (quarantinedUntil > copy.logTime()) {
        return new Blocked(Kind.QUARANTINE, resource, quarantinedUntil);
      }
      return copy.state().blocksCovering(resource).page(1).rows().stream()
          .map(
              row ->
                  new Blocked(
                      row.value().getPurging() ? Kind.PURGE : Kind.COOL_DOWN,
                      row.resource(),
                      row.value().getDueAt()))
          .findFirst()
          .orElse(null);
    }
  }

  record Ended(long token, String cause) {}

  static ResourceDetail of(StateAtPosition copy, Query query, Caller caller) {
    StateQueries state = copy.state();
    String resource = query.resource();
    List<Selection.Row<Lease>> leases = new ArrayList<>();
    state.leasesCovering(resource, List.of()).forEach(leases::add);
    var blockers = new Blockers(copy, caller);
    Selection.Page<Entry> entries =
        state.isBeingPurged(resource)
            ? new Selection.Page<>(List.of(), null)
            : state.entries(resource, query.fromKey()).page(PAGE);
    EndedLease ended = state.endedLease(resource);
    return new ResourceDetail(
        Page.of(leases, query.leasePage(), rows -> LeaseRow.of(copy, rows, caller)),
        Page.of(
            blockers.waitersFor(resource),
            query.waiterPage(),
            rows ->
                rows.stream()
                    .map(row -> WaiterRow.of(row, resource, blockers, caller.scope()))
                    .toList()),
        Blocked.of(copy, resource),
        ended == null ? null : new Ended(ended.getToken(), ended.getCause()),
        entries.rows().stream().map(row -> EntryRow.of(row.key(), row.value())).toList(),
        entries.next() == null ? null : entries.next().key());
  }
}
