package io.fencelog.coordinator.server.http;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.coordinator.rules.Leases;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.streams.StateView;
import io.fencelog.state.Lease;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import java.util.List;

/** Lists live leases from this instance's copy of the state, without appending to the log. */
final class LeaseListRoute implements Routes {
  private static final long DEFAULT_LIMIT = 100;
  private static final long MAX_LIMIT = 1_000;

  private record Query(Scope scope, String holder, String after, long limit) {}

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
            holder,
            input.nameOrEmpty("after"),
            requireNonNullElse(input.number("limit", 1, MAX_LIMIT), DEFAULT_LIMIT));
    Decisions.then(
        context,
        StateAtPosition.<Json>await(view, Decisions.executor(context), copy -> page(copy, query)),
        page -> page.send(context));
  }

  private static Json page(StateAtPosition copy, Query query) {
    StateQueries state = copy.state();
    Selection.Page<Lease> page =
        state
            .leases()
            .under(query.scope().prefixes())
            .after(query.after())
            .where(
                row ->
                    query.holder().isEmpty()
                        || query.holder().equals(row.value().getTerms().getHolder()))
            .page((int) query.limit());
    // The time is read after the leases, so that no lease was renewed later than it.
    long now = requireNonNullElse(StateAtPosition.of(state), copy).logTime();
    List<Json> leases =
        page.rows().stream().map(row -> describe(state, row.resource(), row.value(), now)).toList();
    return new Json()
        .putAll("leases", leases)
        .put("next", page.cursor())
        .put("position", copy.position());
  }

  private static Json describe(StateQueries state, String resource, Lease lease, long now) {

    return new Json()
        .put("resource", resource)
        .put("state", Leases.state(lease, now))
        .put("token", lease.getToken())
        .copy(lease.getTerms(), "holder", "principal")
        .put("remainingMs", Leases.remainingMs(lease, now))
        .copy(lease.getTerms(), "ttlMs", "graceMs")
        .put("waiters", state.waiters(resource).count(Integer.MAX_VALUE));
  }
}
