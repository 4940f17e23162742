package io.fencelog.coordinator.server.http;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.LeaseInfo;
import io.fencelog.coordinator.rules.ListCommands;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.streams.StateView;
import io.fencelog.state.Lease;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;

/**
 * Lists live leases from this instance's copy of the state, which also works at rule version 1. It
 * first waits until that copy has all that was acknowledged before the call.
 */
final class LeaseListRoute implements Routes {
  private static final long DEFAULT_LIMIT = 100;
  private static final long MAX_LIMIT = 1_000;

  private record Query(Scope scope, String holder, String after, long limit) {}

  private final StateView view;
  private final Decisions decisions;

  LeaseListRoute(StateView view, Decisions decisions) {
    this.decisions = decisions;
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
    Executor executor = Decisions.executor(context);
    Decisions.then(
        context,
        decisions
            .now(Decisions.TIMEOUT)
            .thenComposeAsync(
                end ->
                    StateAtPosition.<Json>await(
                        view, executor, copy -> copy.position() < end ? null : page(copy, query)),
                executor),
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
    List<LeaseInfo> leases = new ArrayList<>();
    for (Selection.Row<Lease> row : page.rows()) {
      int waiters = state.waiters(row.resource()).count(Integer.MAX_VALUE);
      leases.add(ListCommands.describe(row.resource(), row.value(), waiters, now));
    }
    return new Json()
        .put("leases", leases)
        .put("next", page.cursor())
        .put("position", copy.position());
  }
}
