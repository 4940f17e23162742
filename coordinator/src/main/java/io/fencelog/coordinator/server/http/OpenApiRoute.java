package io.fencelog.coordinator.server.http;

import static java.util.Objects.requireNonNull;

import io.javalin.config.RoutesConfig;

/** Serves the document that describes the API. */
final class OpenApiRoute implements Routes {
  @Override
  public void addTo(RoutesConfig routes) {
    routes.get(
        "/openapi.json",
        context ->
            context
                .contentType("application/json")
                .result(requireNonNull(OpenApiRoute.class.getResourceAsStream("openapi.json"))),
        Authenticator.OPEN);
  }
}
