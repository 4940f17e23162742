package io.fencelog.coordinator.http;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.client.FencelogException;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import io.javalin.http.HttpResponseException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.RejectedExecutionException;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.util.Callback;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes a {@link Problem} of every failure, including those of Javalin and Jetty. */
final class Problems implements Routes, Request.Handler {
  private static final Logger LOG = LoggerFactory.getLogger(Problems.class);

  private final List<String> offered = new CopyOnWriteArrayList<>();

  /** Notes a route, for telling a caller who asks for none. */
  void routeAdded(HandlerType method, String path) {
    if (method.isHttpMethod() && path.startsWith("/v1")) {
      offered.add(method.name() + " " + path);
    }
  }

  @Override
  public void addTo(RoutesConfig routes) {
    routes.exception(Problem.class, Problem::send);
    routes.exception(HttpResponseException.class, this::unrouted);
    routes.exception(
        FencelogException.class,
        (failure, context) ->
            Problem.unavailable(String.valueOf(failure.getMessage())).send(context));
    // An answer that comes from the log after the server's threads have gone.
    routes.exception(
        RejectedExecutionException.class,
        (late, context) -> Problem.unavailable("the server is stopping").send(context));
    routes.exception(
        Exception.class,
        (bug, context) -> {
          LOG.error("Failed to answer {}", context.endpoint().path, bug);
          Problem.of(500, "the server failed, so the outcome is unknown; see its log")
              .send(context);
        });
  }

  private void unrouted(HttpResponseException failure, Context context) {
    String detail = String.valueOf(failure.getMessage());
    if (failure.getStatus() == 404) {
      detail = "there is no such route; /openapi.json describes " + String.join(", ", offered);
    } else if (failure.getStatus() == 405) {
      String allowed = String.join(", ", failure.getDetails().values());
      context.header("Allow", allowed);
      detail = "this route takes " + allowed;
    }
    Problem.of(failure.getStatus(), detail).send(context);
  }

  /** Answers what Jetty could not read as HTTP. */
  @Override
  public boolean handle(Request request, Response response, Callback callback) {
    Object why =
        requireNonNullElse(request.getAttribute(ErrorHandler.ERROR_MESSAGE), "bad request");
    response.getHeaders().put("Content-Type", Problem.CONTENT_TYPE);
    byte[] body = Problem.of(response.getStatus(), why.toString()).body().line();
    response.write(true, ByteBuffer.wrap(body), callback);
    return true;
  }
}
