package io.fencelog.coordinator.server.http;

import io.fencelog.coordinator.metrics.Metrics;
import io.fencelog.coordinator.server.access.Verb;
import io.javalin.config.RoutesConfig;

/**
 * Serves metrics to Prometheus. Any key with the read verb is accepted, whatever its prefixes,
 * because the metrics name no resource or holder, and a scraper should not need a key that can read
 * every entry.
 */
public final class MetricsRoute implements Routes {
  private final Metrics metrics;

  public MetricsRoute(Metrics metrics) {
    this.metrics = metrics;
  }

  @Override
  public void addTo(RoutesConfig routes) {
    routes.get(
        "/metrics",
        context -> {
          Authenticator.require(context, Verb.READ);
          context.contentType("text/plain; version=0.0.4; charset=utf-8").result(metrics.scrape());
        });
  }
}
