package io.fencelog.coordinator.http;

import io.javalin.config.RoutesConfig;

/** One part of what the server answers: its handlers, filters and error mappings. */
public interface Routes {
  void addTo(RoutesConfig routes);
}
