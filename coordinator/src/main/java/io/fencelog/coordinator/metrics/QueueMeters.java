package io.fencelog.coordinator.metrics;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.TaskCounts;
import io.prometheus.metrics.core.metrics.GaugeWithCallback;
import io.prometheus.metrics.model.registry.PrometheusRegistry;
import io.prometheus.metrics.model.snapshots.Labels;
import java.util.Comparator;
import java.util.HashMap;
import java.util.Map;
import java.util.TreeSet;
import java.util.concurrent.ConcurrentHashMap;

/**
 * Shows each queue's tasks and waiting workers. Users name the queues, and may have a great many,
 * so only those that most need attention get series of their own, and the rest are added up.
 */
final class QueueMeters {
  static final int MAX_NAMED = 100;
  static final String OTHERS = "(other)";

  private record Counts(
      long ready, long delayed, long running, long finished, long failed, long waiters) {
    static final Counts NONE = new Counts(0, 0, 0, 0, 0, 0);

    Counts plus(Counts more) {
      return new Counts(
          ready + more.ready,
          delayed + more.delayed,
          running + more.running,
          finished + more.finished,
          failed + more.failed,
          waiters + more.waiters);
    }

    /**
     * First those that nobody serves, since a sum would hide that, and last those that are done.
     */
    int rank() {
      if (ready > 0 && running + waiters == 0) {
        return 0;
      }
      return ready + delayed + running + failed + waiters > 0 ? 1 : 2;
    }
  }

  private final Map<String, Counts> queues = new ConcurrentHashMap<>();

  QueueMeters(PrometheusRegistry registry, String namespace) {
    GaugeWithCallback.builder()
        .name("fencelog_tasks")
        .help("Tasks, by queue and state")
        .constLabels(Labels.of(Metrics.NAMESPACE_LABEL, namespace))
        .labelNames("queue", "state")
        .callback(
            gauge ->
                shown()
                    .forEach(
                        (queue, counts) -> {
                          gauge.call((double) counts.ready(), queue, "ready");
                          gauge.call((double) counts.delayed(), queue, "delayed");
                          gauge.call((double) counts.running(), queue, "running");
                          gauge.call((double) counts.finished(), queue, "finished");
                          gauge.call((double) counts.failed(), queue, "failed");
                        }))
        .register(registry);
    GaugeWithCallback.builder()
        .name("fencelog_task_waiters")
        .help("Workers that wait for a task, by queue")
        .constLabels(Labels.of(Metrics.NAMESPACE_LABEL, namespace))
        .labelNames("queue")
        .callback(
            gauge ->
                shown().forEach((queue, counts) -> gauge.call((double) counts.waiters(), queue)))
        .register(registry);
  }

  void show(String queue, TaskCounts tasks, int waiters) {
    var counts =
        new Counts(
            tasks.getReady(),
            tasks.getDelayed(),
            tasks.getRunning(),
            tasks.getFinished(),
            tasks.getFailed(),
            waiters);
    if (counts.equals(Counts.NONE)) {
      queues.remove(queue);
    } else {
      queues.put(queue, counts);
    }
  }

  void clear() {
    queues.clear();
  }

  /**
   * The counts by label. Ties go by name, so that the same queues are named from scrape to scrape.
   */
  private Map<String, Counts> shown() {
    Map<String, Counts> shown = new HashMap<>();
    var named =
        new TreeSet<>(
            Comparator.comparingInt((Map.Entry<String, Counts> queue) -> queue.getValue().rank())
                .thenComparing(Map.Entry::getKey));
    for (Map.Entry<String, Counts> queue : queues.entrySet()) {
      named.add(queue);
      if (named.size() > MAX_NAMED) {
        shown.merge(OTHERS, requireNonNull(named.pollLast()).getValue(), Counts::plus);
      }
    }
    named.forEach(queue -> shown.merge(queue.getKey(), queue.getValue(), Counts::plus));
    return shown;
  }
}
