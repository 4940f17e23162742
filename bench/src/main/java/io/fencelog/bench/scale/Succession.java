package io.fencelog.bench.scale;

import static io.fencelog.bench.load.Failure.require;

import io.fencelog.bench.load.Waits;
import io.fencelog.bench.report.Figures;
import io.fencelog.bench.report.Target;
import io.fencelog.client.Lease;
import java.time.Duration;
import java.util.List;
import java.util.stream.IntStream;

/** How soon after the end of an abandoned lease's grace its waiter has the resource. */
public final class Succession {
  private static final Duration TTL = Duration.ofMillis(200);
  private static final Duration GRACE = Duration.ofMillis(100);
  private static final int UNMEASURED = 5;
  private static final int TARGET_MS = 100;

  private Succession() {}

  public static List<Target> run(Stage stage) {
    for (int trial = 0; trial < UNMEASURED; trial++) {
      lateMs(stage, "abandoned-" + trial);
    }
    double[] lateMs =
        IntStream.range(UNMEASURED, UNMEASURED + stage.scaled(50))
            .mapToDouble(trial -> lateMs(stage, "abandoned-" + trial))
            .sorted()
            .toArray();
    double worst = lateMs[lateMs.length - 1];
    return List.of(
        new Target(
            "from the end of grace until the waiter's `acquire` returns, "
                + lateMs.length
                + " times",
            "within " + TARGET_MS + " ms",
            "median %s ms, worst %s ms"
                .formatted(Figures.of(lateMs[lateMs.length / 2]), Figures.of(worst)),
            worst <= TARGET_MS));
  }

  /** Counted from before the first lease was asked for, so it errs on the high side. */
  private static double lateMs(Stage stage, String resource) {
    long sent = System.nanoTime();
    long token = Waits.result(stage.wire.acquire(resource, "first", TTL, GRACE));
    try (Lease next =
        Waits.result(stage.client.lease(resource).waitUpTo(Duration.ofMinutes(1)).acquireAsync())) {
      double lateMs = Waits.secondsSince(sent) * 1e3 - TTL.plus(GRACE).toMillis();
      // The log's clock counts whole milliseconds.
      require(next.token() > token && lateMs > -1, "granted before the end of grace", resource);
      return lateMs;
    }
  }
}
