package io.fencelog.coordinator.server.http;

import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.server.http.admission.PacedConnector;
import io.fencelog.coordinator.server.http.limits.Limits;
import io.fencelog.coordinator.threads.FairPool;
import io.fencelog.coordinator.threads.LogLabel;
import io.fencelog.schemas.Namespace;
import io.javalin.jetty.JettyServer;
import java.util.List;
import org.eclipse.jetty.server.HttpConfiguration;
import org.eclipse.jetty.server.HttpConnectionFactory;
import org.eclipse.jetty.server.NetworkConnectionLimit;
import org.eclipse.jetty.server.SecureRequestCustomizer;
import org.eclipse.jetty.server.Server;
import org.eclipse.jetty.server.ServerConnector;
import org.eclipse.jetty.util.component.LifeCycle;
import org.eclipse.jetty.util.ssl.SslContextFactory;
import org.eclipse.jetty.util.thread.QueuedThreadPool;

/** The Jetty server, whose port, connections and threads all namespaces of a process share. */
public final class HttpServer implements AutoCloseable {
  /** A namespace's routes are under this, followed by its name. */
  public static final String NAMESPACE_PREFIX = "/ns/";

  /** No thread blocks on a caller or the log, so more would only take CPU from deciding. */
  private static final int MAX_THREADS = 8 + Runtime.getRuntime().availableProcessors();

  /** A fleet of agents connects all at once after a restart. */
  private static final int ACCEPT_QUEUE = 4096;

  private final Listener listener;
  private final Namespace first;
  private final NamespaceRouter router;
  private final Server server;
  private final ServerConnector connector;
  private final FairPool workers =
      new FairPool(
          "fencelog-http-worker", Math.max(2, Runtime.getRuntime().availableProcessors() - 1));
  private final FairPool lister = new FairPool("fencelog-http-lister", 1);
  private final Mount process;
  private volatile boolean stopping;

  private HttpServer(
      Listener listener, List<Namespace> namespaces, Limits limits, List<Routes> parts) {
    this.listener = listener;
    first = namespaces.get(0);
    router = new NamespaceRouter(namespaces);
    var threads =
        new QueuedThreadPool(MAX_THREADS) {
          @Override
          public Thread newThread(Runnable task) {
            return LogLabel.unlabelled(super::newThread).newThread(task);
          }
        };
    threads.setName("fencelog-http");
    server = new Server(threads);
    server.setErrorHandler(new ProblemMapper(() -> stopping));
    // Otherwise Jetty would assume that the router may block, and change threads for it.
    server.setDynamic(false);
    server.setHandler(router);
    connector =
        connector(listener, limits, server, JettyServer.Companion.defaultHttpConfiguration());
    server.addConnector(connector);
    process = newMount(Authenticator.forAnyNamespace(listener), limits, parts, () -> {});
    router.setProcess(process.handler());
    try {
      server.start();
    } catch (Exception e) {
      close();
      throw new OperatorException(
          "cannot listen on %s:%s for HTTP: %s"
              .formatted(listener.host(), listener.port(), e.getMessage()),
          e);
    }
  }

  /** Serves some routes that belong to no namespace. */
  public static HttpServer start(Listener listener, List<Routes> parts) {
    return start(listener, new Limits(listener.keys() != null, 1), parts);
  }

  public static HttpServer start(Listener listener, Limits limits, List<Routes> parts) {
    return new HttpServer(listener, List.of(Namespace.DEFAULT), limits, parts);
  }

  /**
   * Serves the {@link ProcessRoutes} for namespaces that will each {@link #mount} their own.
   *
   * @param page what the dashboard needs even where a namespace is not running
   */
  public static HttpServer startProcess(
      Listener listener, Limits limits, List<? extends NamespaceStatus> namespaces, Routes page) {
    return new HttpServer(
        listener,
        namespaces.stream().map(NamespaceStatus::namespace).toList(),
        limits,
        List.of(page, new ProcessRoutes(namespaces, Authenticator.forAnyNamespace(listener))));
  }

  /** Serves a namespace's routes, to the keys that are for it, until the result is drained. */
  public Mount mount(Namespace namespace, Limits limits, List<Routes> parts) {
    var authenticator = Authenticator.forNamespace(listener, namespace, first);
    Mount mount = newMount(authenticator, limits, parts, () -> router.remove(namespace));
    router.add(namespace, mount.handler());
    return mount;
  }

  private Mount newMount(
      Authenticator authenticator, Limits limits, List<Routes> parts, Runnable unroute) {
    return new Mount(
        server, authenticator, limits, workers.newQueue(), lister.newQueue(), parts, unroute);
  }

  private static ServerConnector connector(
      Listener listener, Limits limits, Server server, HttpConfiguration http) {
    SslContextFactory.Server tls = null;
    if (listener.tls() != null) {
      tls = listener.tls().contextFactory();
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
        + connector.getLocalPort();
  }

  /** Refuses new requests with 503, and answers the open ones before it hangs up. */
  @Override
  public void close() {
    stopping = true;
    process.drain();
    LifeCycle.stop(server);
    process.close();
    workers.close();
    lister.close();
  }
}
