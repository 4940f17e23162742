package io.fencelog.coordinator.server.http.api;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.LeaseInfo;
import io.fencelog.coordinator.rules.ListCommands;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.access.Names;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.server.http.Authenticator;
import io.fencelog.coordinator.server.http.Authorizer;
import io.fencelog.coordinator.server.http.CommandSender;
import io.fencelog.coordinator.server.http.Input;
import io.fencelog.coordinator.server.http.Json;
import io.fencelog.coordinator.server.http.Problem;
import io.fencelog.coordinator.server.http.Routes;
import io.fencelog.coordinator.server.http.StateAtPosition;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.streams.StateView;
import io.fencelog.state.Lease;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.regex.Pattern;

/**
 * Lists live leases from this instance's copy of the state, which also works at rule version 1. It
 * first waits until that copy has all that was acknowledged before the call.
 */
final class LeaseListRoute implements Routes {
  private static final long DEFAULT_LIMIT = 100;
  private static final long MAX_LIMIT = 1_000;

  /** How the cursor of a shared or subtree lease goes on after its resource. */
  private static final Pattern CURSOR_END = Pattern.compile("\t(/|[0-9a-f]{16}/?)$");

  private record Query(
      Caller caller,
      Function<StateQueries, Selection<Lease>> leases,
      String holder,
      String after,
      long limit) {}

  private final StateView view;
  private final CommandSender sender;

  LeaseListRoute(StateView view, CommandSender sender) {
    this.sender = sender;
    this.view = view;
  }

  @Override
  public void addTo(RoutesConfig routes) {
    routes.get("/v1/leases", this::list);
  }

  private void list(Context context) {
    Input input = Input.query(context, "prefix", "resource", "subtree", "holder", "after", "limit");
    Authorizer authorizer = Authenticator.authorizer(context);
    String holder = input.nameOrEmpty("holder");
    var query =
        new Query(
            authorizer.caller(),
            selection(input, authorizer),
            holder,
            cursor(input),
            requireNonNullElse(input.number("limit", 1, MAX_LIMIT), DEFAULT_LIMIT));
    Executor executor = CommandSender.executor(context);
    CommandSender.then(
        context,
        sender
            .now(CommandSender.TIMEOUT)
            .thenComposeAsync(
                end ->
                    StateAtPosition.<Json>await(
                        view, executor, copy -> copy.position() < end ? null : page(copy, query)),
                executor),
        page -> page.send(context));
  }

  private static Function<StateQueries, Selection<Lease>> selection(
      Input input, Authorizer authorizer) {
    String resource = input.name("resource");
    boolean subtree = input.flag("subtree");
    if (resource == null) {
      if (subtree) {
        throw Problem.invalid("subtree", "subtree needs a resource");
      }
      Scope scope = authorizer.readable(input.nameOrEmpty("prefix"));
      return state -> state.leases().under(scope.prefixes());
    }
    input.exclude("resource", "prefix");
    if (!subtree) {
      authorizer.require(Verb.READ, resource);
    } else if (resource.endsWith("/")) {
      throw Problem.invalid("resource", "resource must not end with '/' if it names a subtree");
    }
    List<String> beneath = subtree ? authorizer.readable(resource + '/').prefixes() : List.of();
    Scope scope = authorizer.caller().scope();
    // A lease outside the key's prefixes is listed only if it covers something within them.
    return state ->
        state
            .leasesCovering(resource, beneath)
            .where(row -> scope.contains(row.resource()) || row.claim().subtree());
  }

  private static String cursor(Input input) {
    String after = requireNonNullElse(input.text("after"), "");
    if (!Names.isValid(CURSOR_END.matcher(after).replaceFirst(""))) {
      throw Problem.invalid("after", "after must be the last page's next");
    }
    return after;
  }

  private static Json page(StateAtPosition copy, Query query) {
    StateQueries state = copy.state();
    Selection.Page<Lease> page =
        query
            .leases()
            .apply(state)
            .after(query.after())
            .where(
                row ->
                    query.holder().isEmpty()
                        || (query.holder().equals(row.value().getTerms().getHolder())
                            && showsHolder(row, query)))
            .page((int) query.limit());
    // The time is read after the leases, so that no lease was renewed later than it.
    long now = requireNonNullElse(StateAtPosition.of(state), copy).logTime();
    List<String> resources = page.rows().stream().map(Selection.Row::resource).toList();
    var counts = state.countWaiters(resources, Integer.MAX_VALUE);
    List<LeaseInfo> leases = new ArrayList<>();
    for (Selection.Row<Lease> row : page.rows()) {
      int waiters = counts.getOrDefault(row.resource(), 0);
      LeaseInfo lease = ListCommands.describe(row.cursor(), row.value(), waiters, now);
      if (!showsHolder(row, query)) {
        lease.setHolder(Caller.HIDDEN);
        lease.setPrincipal(Caller.HIDDEN);
      }
      leases.add(lease);
    }
    return new Json()
        .put("leases", leases)
        .put("next", page.cursor())
        .put("position", copy.position());
  }

  private static boolean showsHolder(Selection.Row<Lease> row, Query query) {
    return query.caller().maySeeHolder(row.resource(), row.value().getTerms().getPrincipal());
  }
}
