package io.fencelog.coordinator.http;

import io.javalin.config.RoutesConfig;

/**
 * One part of what the server answers: its handlers, filters and error mappings. A handler learns
 * of its caller from {@link Authenticator}, reads its query with {@link Input}, and refuses by
 * throwing a {@link Problem}. Every route under {@code /v1} is a promise, and must be in the
 * OpenAPI document.
 */
public interface Routes {
  void addTo(RoutesConfig routes);

  /** The server takes no more requests, and waits for the open ones. Ends those that would last. */
  default void stop() {}
}
