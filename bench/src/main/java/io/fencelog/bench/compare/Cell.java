package io.fencelog.bench.compare;

import io.fencelog.bench.load.Failure;
import io.fencelog.bench.load.Sample;
import io.fencelog.bench.systems.Subject;
import io.fencelog.bench.systems.SystemName;
import io.fencelog.bench.systems.Workload;
import java.time.Duration;

/**
 * One thing to measure.
 *
 * @param level one of {@linkplain Suite#levels its suite's} for the workload
 */
public record Cell(SystemName system, Workload workload, int level) {
  Sample measure(Subject subject, Duration leadIn, Duration window) {
    try {
      return subject.measure(workload, level, leadIn, window);
    } catch (RuntimeException e) {
      throw new Failure(this + ": " + e.getMessage(), e);
    }
  }

  @Override
  public String toString() {
    return system + " " + workload + " " + level;
  }
}
