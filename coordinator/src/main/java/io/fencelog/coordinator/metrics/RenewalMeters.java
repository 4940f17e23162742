package io.fencelog.coordinator.metrics;

import io.prometheus.metrics.core.metrics.Histogram;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.concurrent.atomic.DoubleAdder;
import java.util.concurrent.atomic.LongAdder;

/**
 * Measures the fraction of its TTL that a lease had left at each renewal. TTLs vary too widely for
 * a figure in seconds to be useful.
 */
final class RenewalMeters {
  /** The share of its TTL that a lease has left when it comes to be at risk. */
  private static final double LATE = 0.25;

  /** Prometheus's own histogram, since Micrometer's rounds each value up to a whole number. */
  private final Histogram histogram;

  final LongAdder count = new LongAdder();
  final LongAdder late = new LongAdder();
  final DoubleAdder sum = new DoubleAdder();

  RenewalMeters(PrometheusRegistry registry, String namespace) {
    histogram =
        Histogram.builder()
            .name("fencelog_renewal_ttl_left_ratio")
            .help("The share of the TTL that was left at each renewal")
            .constLabels(Labels.of(Metrics.NAMESPACE_LABEL, namespace))
            .classicOnly()
            .classicUpperBounds(0.01, 0.1, LATE, 0.4, 0.5, 0.6, 0.7, 0.9)
            .withoutExemplars()
            .register(registry);
  }

  void record(long afterMs, long ttlMs) {
    double left = (double) Math.max(0, ttlMs - afterMs) / ttlMs;
    histogram.observe(left);
    count.increment();
    sum.add(left);
    if (left <= LATE) {
      late.increment();
    }
  }
}
