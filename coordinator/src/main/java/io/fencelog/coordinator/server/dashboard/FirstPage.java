package io.fencelog.coordinator.server.dashboard;

import io.fencelog.coordinator.server.dashboard.LeaseIndex.Page;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.streams.StateView;
import java.util.ArrayList;
import java.util.List;
import java.util.Optional;

/**
 * Builds the first page of all leases without the {@link LeaseIndex}, which takes seconds to build
 * when there are many leases. This works only on the active coordinator, which knows without a scan
 * which leases are at risk.
 */
final class FirstPage {
  private FirstPage() {}

  static Optional<Page> of(StateView view) {
    return view.readLeaseCounts(
            leaseCounts -> {
              List<String> warned = leaseCounts.firstWarned(LeaseListing.PAGE);
              return new Page(
                  warned,
                  warned.size(),
                  leaseCounts.leases(),
                  leaseCounts.warned(),
                  leaseCounts.leases(),
                  leaseCounts.warned());
            })
        .map(top -> StateAtPosition.read(view, copy -> filled(top, copy)));
  }

  private static Page filled(Page top, StateAtPosition copy) {
    List<String> keys = new ArrayList<>(top.keys());
    copy.state()
        .leases()
        .where(row -> !top.keys().contains(row.cursor()))
        .page(LeaseListing.PAGE - keys.size())
        .rows()
        .forEach(row -> keys.add(row.cursor()));
    return new Page(
        keys, top.leading(), top.live(), top.atRisk(), top.matches(), top.matchesAtRisk());
  }
}
