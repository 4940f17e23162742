package io.fencelog.coordinator.server.dashboard;

import io.fencelog.coordinator.rules.Claim;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.state.Waiter;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A waiter as the page of one resource shows it.
 *
 * @param id the same for as long as it waits
 * @param with the first of the other members of its set that the caller may see
 * @param others how many other members the caller may see
 * @param waitUntil when it gives up, on the log's clock
 * @param blocker null if there is none that the caller may see, or if its turn has just come
 */
record WaiterRow(
    String id,
    String holder,
    String principal,
    boolean shared,
    boolean subtree,
    List<String> with,
    int others,
    long waitUntil,
    Blockers.@Nullable Blocker blocker) {
  private static final int MEMBERS_SHOWN = 3;

  static WaiterRow of(Blockers.Waiting waiting, String resource, Blockers blockers, Scope scope) {
    Waiter waiter = waiting.waiter();
    Claim first = waiting.claims().get(0);
    List<String> others =
        waiting.claims().stream()
            .map(Claim::name)
            .filter(name -> !name.equals(resource) && scope.contains(name))
            .toList();
    return new WaiterRow(
        String.valueOf(waiter.getArrival()),
        waiter.getTerms().getHolder(),
        waiter.getTerms().getPrincipal(),
        first.shared(),
        first.subtree(),
        others.stream().limit(MEMBERS_SHOWN).toList(),
        others.size(),
        waiter.getWaitUntil(),
        blockers.of(waiting).orElse(null));
  }
}
