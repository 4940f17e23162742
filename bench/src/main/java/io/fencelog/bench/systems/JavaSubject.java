package io.fencelog.bench.systems;

import io.fencelog.bench.load.ClosedLoop;
import io.fencelog.bench.load.OpenLoop;
import io.fencelog.bench.load.Operation;
import io.fencelog.bench.load.Sample;
import java.time.Duration;

/** A system whose client runs in the harness, which drives and times it. */
interface JavaSubject extends Subject {
  Operation open(Workload workload, int level);

  @Override
  default Sample measure(Workload workload, int level, Duration leadIn, Duration window) {
    try (Operation operation = open(workload, level)) {
      return workload == Workload.PACED
          ? OpenLoop.measure(operation, level, leadIn, window)
          : ClosedLoop.measure(operation, level, leadIn, window);
    }
  }
}
