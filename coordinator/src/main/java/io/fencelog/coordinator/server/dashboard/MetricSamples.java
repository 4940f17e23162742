package io.fencelog.coordinator.server.dashboard;

import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.coordinator.metrics.Totals;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;

/**
 * The coordinator's running totals over the last two minutes, so that a page has its charts as soon
 * as it opens. Thread-safe.
 */
final class MetricSamples {
  static final int STEP_SECONDS = 2;
  private static final int CAPACITY = 120 / STEP_SECONDS + 1;

  /**
   * Running totals. Only differences between samples are meaningful, and that includes the time.
   */
  record Sample(long atMs, long commands, long renewals, long lateRenewals, double ttlLeftSum) {}

  record Series(List<Sample> samples, int capacity) {}

  private final Deque<Sample> samples = new ArrayDeque<>();

  synchronized void add(Totals totals) {
    samples.add(
        new Sample(
            NANOSECONDS.toMillis(System.nanoTime()),
            totals.commands(),
            totals.renewals(),
            totals.lateRenewals(),
            totals.ttlLeftSum()));
    if (samples.size() > CAPACITY) {
      samples.remove();
    }
  }

  synchronized Series series() {
    return new Series(List.copyOf(samples), CAPACITY);
  }
}
