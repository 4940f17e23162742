package io.fencelog.bench.scale;

import io.fencelog.bench.load.OpenLoop;
import io.fencelog.bench.load.Operation;
import io.fencelog.bench.report.Figures;
import io.fencelog.bench.report.Target;
import io.fencelog.client.Lease;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;

/**
 * Writes, renewals and cycles at a steady rate. A request is remembered for 15 to 20 minutes, so
 * the state may grow for the first 20. The minutes after those must need no more than they did.
 */
public final class Soak {
  private static final int MINUTES = 30;
  private static final int FILLING_MINUTES = 21;

  /** For what the collector and RocksDB have yet to tidy. */
  private static final double SLACK = 1.15;

  private record Reading(long heap, long resident, long state) {}

  private Soak() {}

  public static List<Target> run(Stage stage, int perSecond) {
    long[] tokens = stage.hold("soak-", Operation.RESOURCES);
    Operation mixed =
        (lane, i) ->
            switch (i % 4) {
              case 0 -> stage.wire.renew("soak-" + i, tokens[i]);
              case 1 ->
                  stage.client.lease("cycled-" + i).acquireAsync().thenCompose(Lease::releaseAsync);
              default -> stage.write("soak-" + i, tokens[i]);
            };
    Duration minute = stage.scaled(Duration.ofMinutes(1));
    List<Reading> readings = new ArrayList<>();
    while (readings.size() < MINUTES) {
      OpenLoop.measure(mixed, perSecond, Duration.ZERO, minute);
      var now = new Reading(stage.liveHeapBytes(), stage.residentBytes(), stage.stateBytes());
      readings.add(now);
      System.err.printf(
          "  %2d of %s: %s of live heap, %s resident, %s of state on disk%n",
          readings.size(),
          MINUTES,
          Figures.mebibytes(now.heap()),
          Figures.mebibytes(now.resident()),
          Figures.mebibytes(now.state()));
    }
    String soak =
        " in %s minutes at %s operations a second"
            .formatted(minute.multipliedBy(MINUTES).toMinutes(), Figures.count(perSecond));
    return List.of(
        flat("live heap" + soak, readings.stream().map(Reading::heap).toList()),
        flat("resident memory" + soak, readings.stream().map(Reading::resident).toList()),
        flat("state on disk" + soak, readings.stream().map(Reading::state).toList()));
  }

  private static Target flat(String measure, List<Long> bytes) {
    long filling = Collections.max(bytes.subList(0, FILLING_MINUTES));
    long full = Collections.max(bytes.subList(FILLING_MINUTES, MINUTES));
    return new Target(
        measure,
        "its peak in the last 30% is within 15% of the one before",
        Figures.mebibytes(full) + " against " + Figures.mebibytes(filling),
        full <= filling * SLACK);
  }
}
