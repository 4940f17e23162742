package io.fencelog.bench.compare;

import io.fencelog.bench.load.ClosedLoop;
import io.fencelog.bench.load.Failure;
import io.fencelog.bench.load.OpenLoop;
import io.fencelog.bench.load.Operation;
import io.fencelog.bench.load.Sample;
import io.fencelog.bench.systems.Subject;
import io.fencelog.bench.systems.SystemName;
import io.fencelog.bench.systems.Workload;
import java.time.Duration;

/**
 * One thing to measure.
 *
 * @param level one of {@linkplain Workload#levels its workload's}
 */
public record Cell(SystemName system, Workload workload, int level) {
  Sample measure(Subject subject, Duration leadIn, Duration window) {
    try (Operation operation = subject.open(workload, level)) {
      return workload == Workload.PACED
          ? OpenLoop.measure(operation, level, leadIn, window)
          : ClosedLoop.measure(operation, level, leadIn, window);
    } catch (RuntimeException e) {
      throw new Failure(this + ": " + e.getMessage(), e);
    }
  }

  @Override
  public String toString() {
    return system + " " + workload + " " + level;
  }
}
