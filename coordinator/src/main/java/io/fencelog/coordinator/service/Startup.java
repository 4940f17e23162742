package io.fencelog.coordinator.service;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.client.internal.Threads;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.server.http.Authenticator;
import io.fencelog.coordinator.server.http.HttpServer;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.server.http.Problem;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Handler;
import io.javalin.http.HandlerType;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.function.Predicate;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Starts a {@link Service} once Kafka can be reached, as after a power cut that took both down.
 * Until then a placeholder HTTP server runs, so that a supervisor sees a process that is alive but
 * not ready. A failure that waiting cannot fix, such as wrong credentials or a missing log, is
 * thrown at once.
 */
public final class Startup {
  private static final Logger LOG = LoggerFactory.getLogger(Startup.class);
  private static final String WHY = "Kafka is out of reach";

  private Startup() {}

  /**
   * Returns the service, or null if the wait was called off.
   *
   * @param await waits for a future and throws its failure, or returns false to give up
   */
  public static @Nullable Service outlastingOutages(
      Cluster cluster,
      Listener listener,
      Supplier<Service> start,
      Predicate<CompletableFuture<?>> await) {
    while (true) {
      try {
        return start.get();
      } catch (RuntimeException e) {
        if (!Cluster.isOutage(e)) {
          throw e;
        }
        try (var standIn = HttpServer.start(listener, List.of(Startup::notReady))) {
          LOG.warn("Waiting for Kafka, and not ready at {}: {}", standIn.url(), e.getMessage());
          if (!awaitKafka(cluster, await)) {
            return null;
          }
        }
        LOG.info("Kafka answers");
      }
    }
  }

  private static void notReady(RoutesConfig routes) {
    for (HandlerType method : List.of(HandlerType.GET, HandlerType.HEAD)) {
      routes.addHttpHandler(method, "/healthz", call -> call.result("ok\n"), Authenticator.OPEN);
      routes.addHttpHandler(
          method,
          "/readyz",
          call -> call.status(503).result("commands are not being decided: " + WHY + "\n"),
          Authenticator.OPEN);
    }
    Handler refuse =
        call -> {
          throw Problem.unavailable("this instance has not started: " + WHY);
        };
    routes.get("*", refuse, Authenticator.OPEN);
    routes.post("*", refuse, Authenticator.OPEN);
  }

  private static boolean awaitKafka(Cluster cluster, Predicate<CompletableFuture<?>> await) {
    var answered = new CompletableFuture<Void>();
    var thread = Executors.newSingleThreadScheduledExecutor(Threads.named("fencelog-startup"));
    try {
      var unused = thread.scheduleWithFixedDelay(() -> ask(cluster, answered), 1, 1, SECONDS);
      return await.test(answered);
    } finally {
      thread.shutdownNow();
    }
  }

  /** Asks for the log's end offset, which needs the partition's leader rather than any broker. */
  private static void ask(Cluster cluster, CompletableFuture<Void> answered) {
    try (var admin = cluster.admin()) {
      cluster.endOffset(admin, cluster.require(admin, cluster.namespace().commands()).name());
      answered.complete(null);
    } catch (RuntimeException e) {
      if (!Cluster.isOutage(e)) {
        answered.completeExceptionally(e);
      }
    }
  }
}
