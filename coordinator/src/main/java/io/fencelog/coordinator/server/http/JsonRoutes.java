package io.fencelog.coordinator.server.http;

import static java.util.Objects.requireNonNullElse;

import io.javalin.http.HandlerType;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Consumer;
import org.eclipse.jetty.http.HttpField;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.http.PreEncodedHttpField;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;
import org.jspecify.annotations.Nullable;

/**
 * The routes that agents call all the time. They run on Jetty itself, ahead of Javalin, whose
 * servlet layer costs more than deciding a command does. A route must never block, since one with a
 * small body may run on the thread that read it.
 */
public final class JsonRoutes extends Handler.Wrapper {
  private static final HttpField NO_STORE =
      new PreEncodedHttpField(HttpHeader.CACHE_CONTROL, "no-store");
  private static final HttpField NO_SNIFFING =
      new PreEncodedHttpField("X-Content-Type-Options", "nosniff");

  private record Route(String method, Consumer<JsonCall> handler) {}

  private final Map<String, Route> byPath = new HashMap<>();
  private final Authenticator authenticator;
  private final ProblemMapper problems;

  JsonRoutes(Authenticator authenticator, ProblemMapper problems) {
    this.authenticator = authenticator;
    this.problems = problems;
  }

  /** Adds a route. It refuses by throwing a {@link Problem}. */
  public void add(HandlerType method, String path, Consumer<JsonCall> handler) {
    var route = new Route(method.name(), handler);
    byPath.put(path, route);
    byPath.put(path + "/", route);
    problems.routeAdded(method, path);
  }

  public boolean serves(Request request) {
    return routeOf(request) != null;
  }

  private @Nullable Route routeOf(Request request) {
    return byPath.get(requireNonNullElse(request.getHttpURI().getCanonicalPath(), ""));
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) throws Exception {
    Route route = routeOf(request);
    if (route == null) {
      return super.handle(request, response, callback);
    }
    response.getHeaders().add(NO_STORE).add(NO_SNIFFING);
    Consumer<Throwable> fail =
        failure ->
            problems.explain(failure, request.getHttpURI().getPath()).send(response, callback);
    try {
      String method = request.getMethod().equals("HEAD") ? "GET" : request.getMethod();
      if (!route.method().equals(method)) {
        response.getHeaders().put(HttpHeader.ALLOW, route.method());
        throw Problem.of(405, "this route takes " + route.method());
      }
      route
          .handler()
          .accept(new JsonCall(request, response, callback, authenticator.admit(request), fail));
    } catch (RuntimeException e) {
      fail.accept(e);
    }
    return true;
  }
}
