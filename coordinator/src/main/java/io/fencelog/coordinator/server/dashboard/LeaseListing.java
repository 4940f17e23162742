package io.fencelog.coordinator.server.dashboard;

import static java.util.Comparator.comparing;

import io.fencelog.avro.ResourceState;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.state.Lease;
import java.util.ArrayList;
import java.util.List;

/** A page of live leases, with the counts of {@link LeaseIndex.Page}. */
record LeaseListing(
    List<LeaseRow> leases, int live, int atRisk, int matches, int matchesAtRisk, int pageSize) {
  static final int PAGE = 50;

  /**
   * Builds a listing from the current state. The index is a commit behind the state, so a lease on
   * its page may since have ended, recovered or become at risk. The order and the counts are
   * corrected to match the rows.
   */
  static LeaseListing of(StateAtPosition copy, LeaseIndex.Page page, Caller caller) {
    List<Selection.Row<Lease>> live = new ArrayList<>();
    for (String key : page.keys()) {
      Lease lease = copy.state().lease(key);
      if (lease != null) {
        live.add(new Selection.Row<>(key, lease));
      }
    }
    List<LeaseRow> rows =
        LeaseRow.of(copy, live, caller).stream()
            .sorted(
                comparing((LeaseRow row) -> safe(row) ? Long.MAX_VALUE : row.deadline())
                    .thenComparing(LeaseRow::resource))
            .toList();
    int ended = page.keys().size() - rows.size();
    int risky = (int) rows.stream().filter(row -> !safe(row)).count();
    return new LeaseListing(
        rows,
        page.live() - ended,
        page.atRisk() - page.leading() + risky,
        page.matches() - ended,
        page.matchesAtRisk() - page.leading() + risky,
        PAGE);
  }

  private static boolean safe(LeaseRow row) {
    return row.state() == ResourceState.HELD;
  }
}
