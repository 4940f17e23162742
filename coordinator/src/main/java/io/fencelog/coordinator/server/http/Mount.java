package io.fencelog.coordinator.server.http;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.coordinator.server.http.admission.Admission;
import io.fencelog.coordinator.server.http.limits.Limits;
import io.javalin.Javalin;
import io.javalin.compression.CompressionStrategy;
import io.javalin.http.servlet.JavalinServlet;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import org.eclipse.jetty.ee10.servlet.ServletContextHandler;
import org.eclipse.jetty.ee10.servlet.ServletHolder;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.handler.GracefulHandler;
import org.eclipse.jetty.util.component.LifeCycle;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One namespace's {@link Routes} in the {@link HttpServer}, behind its own authentication and
 * admission control. It starts and stops while the server goes on serving the others.
 */
public final class Mount implements AutoCloseable {
  /**
   * How long open requests may take to finish at shutdown. Only an outage makes them need it all.
   */
  private static final long DRAIN_SECONDS = 2;

  private static final Logger LOG = LoggerFactory.getLogger(Mount.class);

  private final List<Routes> parts;
  private final Runnable unroute;
  private final GracefulHandler requests = new GracefulHandler();

  Mount(
      Server server,
      Authenticator authenticator,
      Limits limits,
      Executor workers,
      Executor lister,
      List<Routes> parts,
      Runnable unroute) {
    this.parts = parts;
    this.unroute = unroute;
    var problems = new ProblemMapper(requests::isShutdown);
    var direct = new JsonRoutes(authenticator, problems);
    parts.forEach(part -> part.addTo(direct));
    Javalin javalin =
        Javalin.create(
            config -> {
              config.http.prefer405over404 = true;
              config.http.compressionStrategy = CompressionStrategy.NONE;
              config.events.handlerAdded(
                  route -> problems.routeAdded(route.getHttpMethod(), route.getPath()));
              problems.addTo(config.routes);
              authenticator.addTo(config.routes);
              parts.forEach(part -> part.addTo(config.routes));
            });
    var servlets = new ServletContextHandler();
    servlets.addServlet(new ServletHolder(new JavalinServlet(javalin.unsafe)), "/*");
    var admission = new Admission(authenticator, limits, direct, workers, lister);
    direct.setHandler(servlets);
    admission.setHandler(direct);
    requests.setHandler(admission);
    requests.setServer(server);
    LifeCycle.start(requests);
  }

  Handler handler() {
    return requests;
  }

  /** Takes no more requests, ends the long-lived ones, and waits briefly for the rest. */
  public void drain() {
    unroute.run();
    CompletableFuture<Void> answered = requests.shutdown();
    parts.forEach(Routes::stop);
    answered.copy().completeOnTimeout(null, DRAIN_SECONDS, SECONDS).join();
    if (!answered.isDone()) {
      LOG.warn("Requests left unanswered at the stop: {}", requests.getCurrentRequestCount());
    }
  }

  @Override
  public void close() {
    LifeCycle.stop(requests);
  }
}
