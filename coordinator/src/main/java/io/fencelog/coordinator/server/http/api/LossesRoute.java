package io.fencelog.coordinator.server.http.api;

import static io.fencelog.coordinator.server.http.Input.required;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.server.http.Input;
import io.fencelog.coordinator.server.http.Json;
import io.fencelog.coordinator.server.http.JsonCall;
import io.fencelog.coordinator.server.http.JsonRoutes;
import io.fencelog.coordinator.server.http.Routes;
import io.fencelog.schemas.Protocol;
import io.javalin.http.HandlerType;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Serves {@code /v1/losses}, the short poll by which a holder hears at once that a lease was
 * revoked or transferred. It appends nothing to the log. Each request lists its leases, so any
 * instance can answer it, and nothing is missed between two requests.
 */
final class LossesRoute implements Routes.Direct {
  private static final long DEFAULT_WAIT_MS = 3_000;

  /** Nothing notices a caller that has gone, so its request must end soon anyway. */
  private static final long LONGEST_WAIT_MS = 10_000;

  /** The memory for one lease in {@link RecentLosses}, apart from its name. */
  private static final long WATCH_BYTES = 256;

  private final RecentLosses losses;
  private final Set<CompletableFuture<Void>> open = ConcurrentHashMap.newKeySet();

  LossesRoute(RecentLosses losses) {
    this.losses = losses;
  }

  @Override
  public void addTo(JsonRoutes routes) {
    routes.add(HandlerType.POST, "/v1/losses", this::await);
  }

  @SuppressWarnings("CollectionUndefinedEquality") // A request is its future, by identity.
  private void await(JsonCall call) {
    List<RecentLosses.Lease> leases = leases(call);
    call.permit.becomeWatcher(WATCH_BYTES * leases.size());
    long preferred = call.preferredWaitMs();
    var over = new CompletableFuture<Void>();
    open.add(over);
    losses.watch(leases, over);
    call.then(
        over.completeOnTimeout(
            null,
            preferred < 0 ? DEFAULT_WAIT_MS : Math.min(preferred, LONGEST_WAIT_MS),
            MILLISECONDS),
        unused -> {
          open.remove(over);
          List<Json> lost =
              losses.unwatch(leases, over).stream()
                  .map(event -> new Json().copy(event, "resource", "token", "cause", "reason"))
                  .toList();
          call.send(200, new Json().putAll("losses", lost));
        });
  }

  private static List<RecentLosses.Lease> leases(JsonCall call) {
    List<RecentLosses.Lease> leases = new ArrayList<>();
    for (Input lease : required("leases", call.body(List.of("leases")).objects("leases"))) {
      String resource = required("resource", lease.name("resource"));
      long token = required("token", lease.number("token", 1, Protocol.MAX_TOKEN));
      leases.add(
          new RecentLosses.Lease(
              call.authorizer.require(Verb.LEASE, resource).principal(), resource, token));
    }
    return leases;
  }

  @Override
  public void stop() {
    open.forEach(over -> over.complete(null));
  }
}
