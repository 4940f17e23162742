package io.fencelog.coordinator.http;

import io.fencelog.coordinator.log.OperatorException;
import io.javalin.Javalin;
import io.javalin.compression.CompressionStrategy;
import io.javalin.util.JavalinException;
import java.util.List;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** A Javalin server, which answers what its {@link Routes} say, to those whom the gate lets in. */
public final class HttpServer implements AutoCloseable {
  /** No thread waits for the log or a lease, so these bound only the bodies being read at once. */
  private static final int MAX_THREADS = 64;

  /** A fleet of agents connects all at once after a restart. */
  private static final int ACCEPT_QUEUE = 4096;

  private final Javalin javalin;
  private final Listener listener;

  private HttpServer(Javalin javalin, Listener listener) {
    this.javalin = javalin;
    this.listener = listener;
  }

  public static HttpServer start(Listener listener, List<Routes> parts) {
    var problems = new Problems();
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
              config.jetty.addConnector((server, http) -> connector(listener, server, http));
              config.jetty.modifyServer(server -> server.setErrorHandler(problems));
              config.events.handlerAdded(
                  route -> problems.routeAdded(route.getHttpMethod(), route.getPath()));
              problems.addTo(config.routes);
              new Gate(listener).addTo(config.routes);
              parts.forEach(part -> part.addTo(config.routes));
            });
    try {
      return new HttpServer(javalin.start(), listener);
    } catch (JavalinException e) {
      throw new OperatorException(
          "cannot listen on %s:%s for HTTP: %s"
              .formatted(listener.host(), listener.port(), e.getMessage()),
          e);
    }
  }

  private static ServerConnector connector(
      Listener listener, Server server, HttpConfiguration http) {
    SslContextFactory.Server tls = null;
    if (listener.tls() != null) {
      tls = new SslContextFactory.Server();
      tls.setSslContext(listener.tls());
      // Whether the certificate fits the name is for the client to judge.
      http.addCustomizer(new SecureRequestCustomizer(false));
    }
    // By default, a header that differs only in case from an earlier one is taken for it.
    http.setHeaderCacheCaseSensitive(true);
    var connector = new ServerConnector(server, tls, new HttpConnectionFactory(http));
    connector.setHost(listener.host());
    connector.setPort(listener.port());
    connector.setAcceptQueueSize(ACCEPT_QUEUE);
    return connector;
  }

  public String url() {
    String host = listener.host();
    return (listener.tls() == null ? "http://" : "https://")
        + (host.contains(":") && !host.startsWith("[") ? "[" + host + "]" : host)
        + ":"
        + javalin.port();
  }

  @Override
  public void close() {
    javalin.stop();
  }
}
