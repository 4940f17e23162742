package io.fencelog.coordinator.server.http;

import static io.javalin.http.HandlerType.DELETE;
import static io.javalin.http.HandlerType.GET;
import static io.javalin.http.HandlerType.HEAD;
import static io.javalin.http.HandlerType.POST;
import static io.javalin.http.HandlerType.PUT;
import static java.util.concurrent.CompletableFuture.completedFuture;

import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.coordinator.metrics.MetricSource;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.server.http.api.ApiRoutes;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.stream.Collectors;

/**
 * The routes that outlive any one namespace: the metrics, the health of the process, and the
 * answers for a namespace that is unknown or not running.
 */
final class ProcessRoutes implements Routes {
  private static final String NOT_READY = "commands are not being decided: ";

  private final List<? extends NamespaceStatus> all;
  private final Authenticator authenticator;

  /** The authenticator must admit the keys of every namespace. */
  ProcessRoutes(List<? extends NamespaceStatus> all, Authenticator authenticator) {
    this.all = all;
    this.authenticator = authenticator;
  }

  @Override
  public void addTo(RoutesConfig routes) {
    // No route, not even the dashboard's page, is served under an unknown name.
    routes.beforeMatched(this::target);
    for (HandlerType method : List.of(GET, HEAD)) {
      routes.addHttpHandler(method, "/metrics", this::metrics);
      routes.addHttpHandler(method, "/healthz", this::health, Authenticator.OPEN);
      routes.addHttpHandler(method, "/readyz", this::readiness, Authenticator.OPEN);
    }
    for (HandlerType method : List.of(POST, PUT, DELETE)) {
      routes.addHttpHandler(method, "/metrics", ProcessRoutes::onlyGet, Authenticator.OPEN);
    }
    for (HandlerType method : List.of(GET, HEAD, POST, PUT, DELETE)) {
      routes.addHttpHandler(method, "*", this::refuse, Authenticator.OPEN);
    }
  }

  /**
   * Any key with the read verb gets its namespaces' metrics, whatever its prefixes. The metrics
   * name no resource or holder, and a scraper should not need a key that can read every entry.
   */
  private void metrics(Context context) {
    List<? extends NamespaceStatus> asked = isForAll(context) ? all : List.of(target(context));
    Caller caller = Authenticator.require(context, Verb.READ);
    var allowed = asked.stream().filter(one -> mayUse(caller, one)).toList();
    if (allowed.isEmpty()) {
      throw Authenticator.otherNamespace(asked.get(0).namespace());
    }
    context
        .contentType("text/plain; version=0.0.4; charset=utf-8")
        .result(
            MetricSource.scrape(allowed.stream().flatMap(one -> one.metrics().stream()).toList()));
  }

  /**
   * A restart would cost every namespace a failover, so one that has failed is no reason for it.
   */
  private void health(Context context) {
    NamespaceStatus target = target(context);
    nameRole(context, target);
    if (!isForAll(context) && target.hasFailed()) {
      context.status(503).result(whyDown(context, target) + "\n");
    } else {
      context.result("ok\n");
    }
  }

  /**
   * The process is ready once each namespace has tried to start, and while any one is being
   * decided. Otherwise a load balancer would take the others away because of one.
   */
  private void readiness(Context context) {
    NamespaceStatus target = target(context);
    if (!isForAll(context) || all.size() == 1) {
      context.status(503).result(NOT_READY + whyDown(context, target) + "\n");
      return;
    }
    CommandSender.then(
        context,
        all.stream().anyMatch(NamespaceStatus::isStarting) ? completedFuture(false) : anyDecided(),
        ready -> {
          nameRole(context, target);
          context.status(ready ? 200 : 503).result(ready ? "ok\n" : causes(context));
        });
  }

  private CompletableFuture<Boolean> anyDecided() {
    var any = new CompletableFuture<Boolean>();
    var probes =
        all.stream()
            .map(NamespaceStatus::api)
            .map(api -> api == null ? completedFuture(false) : api.health().isDeciding())
            .map(probe -> probe.thenApply(decided -> decided && any.complete(true)))
            .toArray(CompletableFuture<?>[]::new);
    var unused = CompletableFuture.allOf(probes).thenRun(() -> any.complete(false));
    return any;
  }

  private String causes(Context context) {
    boolean starting = all.stream().anyMatch(NamespaceStatus::isStarting);
    return all.stream()
        .filter(one -> !starting || one.isStarting())
        .map(
            one -> {
              ApiRoutes api = one.api();
              String cause = api == null ? whyDown(context, one) : api.health().cause();
              return one.namespace() + ": " + NOT_READY + cause + "\n";
            })
        .collect(Collectors.joining());
  }

  /** Clients take a server that names no role for 0.1.0, so one that is starting must name one. */
  private static void nameRole(Context context, NamespaceStatus status) {
    ApiRoutes api = status.api();
    context.header(HttpApi.ROLE_HEADER, api == null ? "standby" : api.health().role());
  }

  private static void onlyGet(Context context) {
    context.header("Allow", "GET");
    throw Problem.of(405, "this route takes GET");
  }

  private void refuse(Context context) {
    NamespaceStatus target = target(context);
    throw Problem.unavailable(
        "this instance is not serving namespace %s: %s"
            .formatted(target.namespace(), whyDown(context, target)));
  }

  private String whyDown(Context context, NamespaceStatus status) {
    return status.whyDown(
        authenticator.find(context).filter(caller -> mayUse(caller, status)).isPresent());
  }

  private boolean mayUse(Caller caller, NamespaceStatus status) {
    return caller.mayUse(status.namespace(), all.get(0).namespace());
  }

  private static boolean isForAll(Context context) {
    return context.attribute(NamespaceRouter.NAME) == null;
  }

  private NamespaceStatus target(Context context) {
    String name = context.attribute(NamespaceRouter.NAME);
    return all.stream()
        .filter(one -> name == null || one.namespace().name().equals(name))
        .findFirst()
        .orElseThrow(() -> Problem.unknownNamespace(Refusals.quote(String.valueOf(name))));
  }
}
