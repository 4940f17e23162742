package io.fencelog.coordinator.http;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.coordinator.access.Scope;
import io.fencelog.coordinator.rules.Leases;
import io.fencelog.coordinator.rules.State;
import io.fencelog.coordinator.streams.StateView;
import io.fencelog.state.Lease;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** Lists live leases from this instance's copy of the state, without appending to the log. */
final class LeaseListRoute implements Routes {
  private static final long DEFAULT_LIMIT = 100;
  private static final long MAX_LIMIT = 1_000;

  private record Query(Scope scope, @Nullable String holder, String after, long limit) {}

  private final StateView view;

  LeaseListRoute(StateView view) {
    this.view = view;
  }

  @Override
  public void addTo(RoutesConfig routes) {
    routes.get("/v1/leases", this::list);
  }

  private void list(Context context) {
    Input input = Input.query(context, "prefix", "holder", "after", "limit");
    String holder = input.nameOrEmpty("holder");
    var query =
        new Query(
            Authenticator.readable(context, input.nameOrEmpty("prefix")),
            holder.isEmpty() ? null : holder,
            input.nameOrEmpty("after"),
            requireNonNullElse(input.number("limit", 1, MAX_LIMIT), DEFAULT_LIMIT));
    Decisions.then(
        context,
        StateAtPosition.<Json>await(view, Decisions.executor(context), copy -> page(copy, query)),
        page -> page.send(context));
  }

  private static Json page(StateAtPosition copy, Query query) {
    State state = copy.state();
    // One more than is wanted shows whether there is a next page.
    List<Map.Entry<String, Lease>> found = new ArrayList<>();
    for (String prefix : query.scope().prefixes()) {
      if (found.size() <= query.limit()) {
        state
            .leases()
            .scan(
                prefix,
                query.after() + '\0',
                (resource, lease) -> {
                  if (query.holder() == null
                      || query.holder().equals(lease.getTerms().getHolder())) {
                    found.add(Map.entry(resource, lease));
                  }
                  return found.size() <= query.limit();
                });
      }
    }
    // The time is read after the leases, so that no lease was renewed later than it.
    long now = requireNonNullElse(StateAtPosition.of(state), copy).logTime();
    List<Json> leases =
        found.stream()
            .limit(query.limit())
            .map(row -> describe(state, row.getKey(), row.getValue(), now))
            .toList();
    return new Json()
        .putAll("leases", leases)
        .put("next", found.size() > leases.size() ? found.get(leases.size() - 1).getKey() : null)
        .put("position", copy.position());
  }

  private static Json describe(State state, String resource, Lease lease, long now) {
    int[] waiters = {0};
    state.waiters().scan(State.key(resource, ""), "", (key, waiter) -> ++waiters[0] > 0);
    return new Json()
        .put("resource", resource)
        .put("state", Leases.state(lease, now))
        .put("token", lease.getToken())
        .copy(lease.getTerms(), "holder", "principal")
        .put("remainingMs", Leases.remainingMs(lease, now))
        .copy(lease.getTerms(), "ttlMs", "graceMs")
        .put("waiters", waiters[0]);
  }
}
