package io.fencelog.coordinator.server.http.api;

import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.metrics.Metrics;
import io.fencelog.coordinator.metrics.Vitals;
import io.fencelog.coordinator.server.http.Authenticator;
import io.fencelog.coordinator.server.http.CommandSender;
import io.fencelog.coordinator.server.http.Routes;
import io.fencelog.coordinator.streams.Coordinator;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;

/** A running namespace's liveness and readiness. {@code ProcessRoutes} has those of the process. */
public final class HealthRoutes implements Routes {
  private final Cluster cluster;
  private final Metrics metrics;
  private final Future<?> stopped;
  private final CommandSender sender;

  HealthRoutes(Cluster cluster, Coordinator coordinator, CommandSender sender) {
    this.metrics = coordinator.metrics();
    this.cluster = cluster;
    this.stopped = coordinator.stopped();
    this.sender = sender;
  }

  @Override
  public void addTo(RoutesConfig routes) {
    routes.get("/healthz", this::health, Authenticator.OPEN);
    routes.get("/readyz", this::readiness, Authenticator.OPEN);
    // Left to itself, Javalin answers every HEAD with 200.
    routes.head("/healthz", this::health, Authenticator.OPEN);
    routes.head("/readyz", this::readiness, Authenticator.OPEN);
  }

  private void health(Context context) {
    answer(context, !stopped.isDone(), "stopped");
  }

  private void readiness(Context context) {
    if (stopped.isDone()) {
      health(context);
      return;
    }
    CommandSender.then(
        context,
        isDeciding(),
        decided -> answer(context, decided, "commands are not being decided: " + cause()));
  }

  public CompletableFuture<Boolean> isDeciding() {
    return sender.probe().handle((position, failure) -> failure == null);
  }

  public String role() {
    return sender.role();
  }

  /** The likeliest reason why commands are not being decided. */
  public String cause() {
    Vitals vitals = metrics.vitals();
    if (!vitals.kafkaUp()) {
      return "Kafka is out of reach";
    }
    if (vitals.unsafe().isPresent()) {
      return vitals.unsafe().get();
    }
    if (vitals.openTransactionAt().isPresent()) {
      return "a transaction is open on %s at offset %d; `fencelog doctor` names its producer"
          .formatted(cluster.namespace().commands(), vitals.openTransactionAt().getAsLong());
    }
    if (vitals.restoring()) {
      return "this coordinator is loading the state, with %d records to go"
          .formatted(vitals.restoreRemaining());
    }
    if (vitals.lagRecords() > 0) {
      return "this coordinator is %d records behind the log".formatted(vitals.lagRecords());
    }
    return "no coordinator answers; `fencelog doctor` may tell why";
  }

  private void answer(Context context, boolean well, String otherwise) {
    context.header(HttpApi.ROLE_HEADER, sender.role());
    context.status(well ? 200 : 503).result((well ? "ok" : otherwise) + "\n");
  }
}
