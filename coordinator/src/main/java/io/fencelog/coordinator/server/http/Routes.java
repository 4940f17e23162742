package io.fencelog.coordinator.server.http;

import io.javalin.config.RoutesConfig;

/**
 * One part of the HTTP server: its handlers, filters and error mappings. A handler gets its caller
 * from {@link Authenticator}, reads its query with {@link Input}, and refuses by throwing a {@link
 * Problem}. Every route under {@code /v1} is stable public API, and must be in the OpenAPI
 * document.
 */
public interface Routes {
  void addTo(RoutesConfig routes);

  /** Adds the routes that bypass Javalin. */
  default void addTo(JsonRoutes routes) {}

  /** A part that has no route on Javalin. */
  interface Direct extends Routes {
    @Override
    default void addTo(RoutesConfig routes) {}
  }

  /** Ends long-lived requests. It is called at shutdown, before the server drains the open ones. */
  default void stop() {}
}
