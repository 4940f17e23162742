package io.fencelog.coordinator.server.http;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.server.http.limits.Limits;
import io.javalin.Javalin;
import io.javalin.compression.CompressionStrategy;
import io.javalin.util.JavalinException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.server.handler.GracefulHandler;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The Javalin server, which serves its {@link Routes} to authenticated callers. */
public final class HttpServer implements AutoCloseable {
  /** No thread blocks on a caller or the log, so more would only take CPU from deciding. */
  private static final int MAX_THREADS = 8 + Runtime.getRuntime().availableProcessors();

  /** A fleet of agents connects all at once after a restart. */
  private static final int ACCEPT_QUEUE = 4096;

  /**
   * How long open requests may take to finish at shutdown. Only an outage makes them need it all.
   */
  private static final long DRAIN_SECONDS = 2;

  private static final Logger LOG = LoggerFactory.getLogger(HttpServer.class);

  private final Javalin javalin;
  private final Listener listener;
  private final List<Routes> parts;
  private final GracefulHandler requests;

  private HttpServer(
      Javalin javalin, Listener listener, List<Routes> parts, GracefulHandler requests) {
    this.javalin = javalin;
    this.listener = listener;
    this.parts = parts;
    this.requests = requests;
  }

  public static HttpServer start(Listener listener, List<Routes> parts) {
    return start(listener, new Limits(listener.keys() != null), parts);
  }

  public static HttpServer start(Listener listener, Limits limits, List<Routes> parts) {
    var authenticator = new Authenticator(listener);
    var requests = new GracefulHandler();
    var problems = new Problems(requests::isShutdown);
    var direct = new JsonRoutes(authenticator, problems);
    parts.forEach(part -> part.addTo(direct));
    Javalin javalin =
        Javalin.create(
            config -> {
              config.startup.showJavalinBanner = false;
              config.startup.showOldJavalinVersionWarning = false;
              config.startup.startupWatcherEnabled = false;
              config.http.prefer405over404 = true;
              config.http.compressionStrategy = CompressionStrategy.NONE;
              var threads = new QueuedThreadPool(MAX_THREADS);
              threads.setName("fencelog-http");
              config.jetty.threadPool = threads;
              config.jetty.addConnector(
                  (server, http) -> connector(listener, limits, server, http));
              config.jetty.modifyServer(
                  server -> {
                    server.setErrorHandler(problems);
                    // Otherwise Jetty would assume that Admission may block, and change threads for
                    // it.
                    server.setDynamic(false);
                    server.insertHandler(direct);
                    server.insertHandler(new Admission(authenticator, limits, direct));
                    server.insertHandler(requests);
                  });
              config.events.handlerAdded(
                  route -> problems.routeAdded(route.getHttpMethod(), route.getPath()));
              problems.addTo(config.routes);
              authenticator.addTo(config.routes);
              parts.forEach(part -> part.addTo(config.routes));
            });
    try {
      return new HttpServer(javalin.start(), listener, parts, requests);
    } catch (JavalinException e) {
      throw new OperatorException(
          "cannot listen on %s:%s for HTTP: %s"
              .formatted(listener.host(), listener.port(), e.getMessage()),
          e);
    }
  }

  private static ServerConnector connector(
      Listener listener, Limits limits, Server server, HttpConfiguration http) {
    SslContextFactory.Server tls = null;
    if (listener.tls() != null) {
      tls = new SslContextFactory.Server();
      tls.setSslContext(listener.tls());
      // Whether the certificate fits the name is for the client to judge.
      http.addCustomizer(new SecureRequestCustomizer(false));
    }
    // By default, Jetty replaces a header with a cached one that differs from it only in case.
    http.setHeaderCacheCaseSensitive(true);
    // The cache would take about 100 KB of heap for each connection that is used twice.
    http.setHeaderCacheSize(0);
    var connector = new PacedConnector(server, tls, new HttpConnectionFactory(http));
    connector.setHost(listener.host());
    connector.setPort(listener.port());
    connector.setAcceptQueueSize(ACCEPT_QUEUE);
    connector.addBean(new NetworkConnectionLimit(limits.connections, connector));
    return connector;
  }

  public String url() {
    String host = listener.host();
    return (listener.tls() == null ? "http://" : "https://")
        + (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host)
        + ":"
        + javalin.port();
  }

  /** Refuses new requests with 503, and answers the open ones before it hangs up. */
  @Override
  public void close() {
    CompletableFuture<Void> answered = requests.shutdown();
    parts.forEach(Routes::stop);
    answered.copy().completeOnTimeout(null, DRAIN_SECONDS, SECONDS).join();
    if (!answered.isDone()) {
      LOG.warn("Requests left unanswered at the stop: {}", requests.getCurrentRequestCount());
    }
    javalin.stop();
  }
}
