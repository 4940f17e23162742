package io.fencelog.bench.load;

import org.HdrHistogram.Histogram;

/**
 * One measurement.
 *
 * @param operations all that were done, in and out of the measured window
 */
public record Sample(
    double opsPerSecond, double p50Ms, double p99Ms, double maxMs, long operations) {
  static Sample of(Histogram nanos, double seconds, long operations) {
    return new Sample(
        nanos.getTotalCount() / seconds,
        nanos.getValueAtPercentile(50) / 1e6,
        nanos.getValueAtPercentile(99) / 1e6,
        nanos.getMaxValue() / 1e6,
        operations);
  }
}
