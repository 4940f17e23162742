package io.fencelog.coordinator.http;

import io.fencelog.coordinator.log.Cluster;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import java.util.concurrent.Future;

/** Tells a supervisor whether this process is worth keeping, and a balancer whether to use it. */
final class HealthRoutes implements Routes {
  private final Cluster cluster;
  private final Future<?> stopped;
  private final Decisions decisions;

  HealthRoutes(Cluster cluster, Future<?> stopped, Decisions decisions) {
    this.cluster = cluster;
    this.stopped = stopped;
    this.decisions = decisions;
  }

  @Override
  public void addTo(RoutesConfig routes) {
    routes.get("/healthz", this::health, Gate.OPEN);
    routes.get("/readyz", this::readiness, Gate.OPEN);
    // Left to itself, Javalin answers every HEAD with 200.
    routes.head("/healthz", this::health, Gate.OPEN);
    routes.head("/readyz", this::readiness, Gate.OPEN);
  }

  private void health(Context context) {
    answer(context, !stopped.isDone(), "stopped");
  }

  private void readiness(Context context) {
    if (stopped.isDone()) {
      health(context);
      return;
    }
    Decisions.then(
        context,
        decisions.probe().handle((position, failure) -> failure == null),
        decided ->
            answer(
                context,
                decided,
                "commands are not being decided: Kafka is out of reach, no coordinator is active,"
                    + " or a transaction is open on %s; `fencelog doctor` tells which"
                        .formatted(cluster.namespace().commands())));
  }

  private static void answer(Context context, boolean well, String otherwise) {
    context.status(well ? 200 : 503).result((well ? "ok" : otherwise) + "\n");
  }
}
