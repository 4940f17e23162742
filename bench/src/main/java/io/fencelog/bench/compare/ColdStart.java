package io.fencelog.bench.compare;

import io.fencelog.bench.load.Sample;
import io.fencelog.bench.load.Waits;
import io.fencelog.bench.process.Site;
import io.fencelog.bench.systems.Subject;
import io.fencelog.bench.systems.Workload;
import java.time.Duration;

/**
 * The time from a server's start, on an empty folder, until it is at full speed under load.
 *
 * @param reached false if the time ran out first
 */
public record ColdStart(double seconds, boolean reached) {
  /** The share of its warmed rate at which a system counts as being at full speed. */
  public static final double FULL_SPEED = 0.8;

  public static final int IN_FLIGHT = 64;
  private static final Duration STEP = Duration.ofSeconds(1);

  /**
   * Starts each system again, alone. This follows the comparison, which gives the warmed rates and
   * has warmed the harness, so that only the server is cold.
   */
  public static void measure(Results results) {
    for (Cell cell : results.cells()) {
      if (cell.workload() == Workload.WRITE && cell.level() == IN_FLIGHT) {
        System.err.println("Timing a cold start of " + cell.system());
        double wanted = FULL_SPEED * results.median(cell, Sample::opsPerSecond);
        results.coldStarts.put(cell.system(), of(results.plan, cell, wanted));
      }
    }
  }

  private static ColdStart of(Plan plan, Cell cell, double wanted) {
    long start = System.nanoTime();
    try (var site = new Site();
        Subject subject = plan.suite().start(plan.suite().systems(site), cell.system())) {
      while (true) {
        boolean reached = cell.measure(subject, Duration.ZERO, STEP).opsPerSecond() >= wanted;
        double seconds = Waits.secondsSince(start);
        if (reached || seconds > plan.longestWarmUp(cell.system()).toSeconds()) {
          return new ColdStart(seconds, reached);
        }
      }
    }
  }

  @Override
  public String toString() {
    return (reached ? "" : "over ") + Math.round(seconds) + " s";
  }
}
