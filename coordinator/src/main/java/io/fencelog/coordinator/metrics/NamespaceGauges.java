package io.fencelog.coordinator.metrics;

import io.fencelog.schemas.Namespace;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot;
import io.prometheus.metrics.model.snapshots.GaugeSnapshot.GaugeDataPointSnapshot;
import io.prometheus.metrics.model.snapshots.MetricSnapshots;

/**
 * The series that a namespace has even while its coordinator is not running. Without them, the
 * alerts would not know of a namespace that has never started.
 *
 * @param running whether a coordinator's {@link Metrics} are part of the same scrape
 * @param waitingForKafka whether an outage keeps it from starting
 */
public record NamespaceGauges(
    Namespace namespace, boolean running, boolean failed, boolean waitingForKafka)
    implements MetricSource {
  @Override
  public MetricSnapshots collect() {
    var all = MetricSnapshots.builder();
    all.metricSnapshot(
        flag(
            "fencelog_namespace_failed",
            "1 if this instance's coordinator has failed, and the namespace has not answered since",
            failed));
    if (!running) {
      all.metricSnapshot(flag("fencelog_active", Metrics.ACTIVE_HELP, false));
      all.metricSnapshot(flag("fencelog_standby", Metrics.STANDBY_HELP, false));
    }
    if (!running && waitingForKafka) {
      all.metricSnapshot(flag("fencelog_kafka_up", Metrics.KAFKA_UP_HELP, false));
    }
    return all.build();
  }

  private GaugeSnapshot flag(String name, String help, boolean value) {
    var labels =
        io.prometheus.metrics.model.snapshots.Labels.of(Metrics.NAMESPACE_LABEL, namespace.name());
    return GaugeSnapshot.builder()
        .name(name)
        .help(help)
        .dataPoint(GaugeDataPointSnapshot.builder().labels(labels).value(value ? 1 : 0).build())
        .build();
  }
}
