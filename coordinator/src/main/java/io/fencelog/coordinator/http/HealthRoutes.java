package io.fencelog.coordinator.http;

import io.javalin.config.RoutesConfig;
import java.util.concurrent.Future;

/** Tells a supervisor whether this process is worth keeping. A standby is. */
public final class HealthRoutes implements Routes {
  private final Future<?> stopped;

  public HealthRoutes(Future<?> stopped) {
    this.stopped = stopped;
  }

  @Override
  public void addTo(RoutesConfig routes) {
    routes.get(
        "/healthz",
        context -> {
          if (stopped.isDone()) {
            context.status(503).result("stopped\n");
          } else {
            context.result("ok\n");
          }
        });
  }
}
