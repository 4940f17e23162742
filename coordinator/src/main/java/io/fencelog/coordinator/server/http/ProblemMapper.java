package io.fencelog.coordinator.server.http;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.client.FencelogException;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.HandlerType;
import io.javalin.http.HttpResponseException;
import java.util.List;
import java.util.concurrent.CompletionException;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.server.handler.ErrorHandler;
import org.eclipse.jetty.util.Callback;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Makes a {@link Problem} of every failure, including those of Javalin and Jetty. */
final class ProblemMapper implements Routes, Request.Handler {
  private static final Logger LOG = LoggerFactory.getLogger(ProblemMapper.class);

  private final List<String> offered = new CopyOnWriteArrayList<>();
  private final BooleanSupplier stopping;

  ProblemMapper(BooleanSupplier stopping) {
    this.stopping = stopping;
  }

  /** Records a route, so that a 404 can list the routes that exist. */
  void routeAdded(HandlerType method, String path) {
    if (method.isHttpMethod() && path.startsWith("/v1")) {
      offered.add(method.name() + " " + path);
    }
  }

  @Override
  public void addTo(RoutesConfig routes) {
    routes.exception(Problem.class, this::send);
    routes.exception(HttpResponseException.class, this::unrouted);
    routes.exception(Exception.class, this::failed);
  }

  private void failed(Exception failure, Context context) {
    send(explain(failure, context.endpoint().path), context);
  }

  Problem explain(Throwable failure, String path) {
    if (failure instanceof CompletionException && failure.getCause() != null) {
      return explain(failure.getCause(), path);
    } else if (failure instanceof Problem problem) {
      return problem;
    } else if (failure instanceof FencelogException) {
      return Problem.unavailable(String.valueOf(failure.getMessage()));
    } else if (stopping.getAsBoolean()) {
      // A reply from the log arrived after its request ended, or after the server's threads
      // stopped.
      LOG.debug("Failed to answer while stopping", failure);
      return Problem.stopping();
    }
    LOG.error("Failed to answer {}", path, failure);
    return Problem.of(500, "the server failed, so the outcome is unknown; see its log");
  }

  private void send(Problem problem, Context context) {
    try {
      problem.send(context);
    } catch (IllegalStateException recycled) {
      LOG.debug("Nobody is left to answer", recycled);
    }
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

  /** Answers a request that Jetty could not parse, or that it rejected during shutdown. */
  @Override
  public boolean handle(Request request, Response response, Callback callback) {
    Object why =
        requireNonNullElse(request.getAttribute(ErrorHandler.ERROR_MESSAGE), "bad request");
    boolean stopped = response.getStatus() >= 500 && stopping.getAsBoolean();
    Problem problem =
        stopped ? Problem.stopping() : Problem.of(response.getStatus(), why.toString());
    problem.send(response, callback);
    return true;
  }
}
