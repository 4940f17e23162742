package io.fencelog.bench.scale;

import io.fencelog.bench.load.OpenLoop;
import io.fencelog.bench.load.Operation;
import io.fencelog.bench.report.Figures;
import io.fencelog.bench.report.Target;
import io.fencelog.bench.systems.Values;
import io.fencelog.client.Change;
import io.fencelog.client.Commit;
import io.fencelog.client.Lease;
import io.fencelog.client.TaskQueue;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Function;
import java.util.function.LongFunction;
import java.util.function.Supplier;
import java.util.stream.Stream;

/**
 * A load at a steady rate. A request is remembered for 15 to 20 minutes, so the state may grow for
 * the first 20. The minutes after those must need no more than they did.
 */
public final class Soak {
  private static final int MINUTES = 30;
  private static final int FILLING_MINUTES = 21;

  /** For what the collector and RocksDB have yet to tidy. */
  private static final double SLACK = 1.15;

  private record Reading(long heap, long resident, long rows, long state) {}

  private Soak() {}

  /** Writes, renewals and cycles. */
  public static List<Target> leases(Stage stage, int perSecond) {
    long[] tokens = stage.hold("soak-", Operation.RESOURCES);
    Operation mixed =
        (lane, i) ->
            switch (i % 4) {
              case 0 -> stage.wire.renew("soak-" + i, tokens[i]);
              case 1 ->
                  stage.client.lease("cycled-" + i).acquireAsync().thenCompose(Lease::releaseAsync);
              default -> stage.write("soak-" + i, tokens[i]);
            };
    return run(stage, mixed, perSecond, () -> {});
  }

  /** Each task submits a new one as it finishes, and the finished ones are purged every minute. */
  public static List<Target> tasks(Stage stage, int perSecond) {
    TaskQueue queue = stage.client.queue("churn").waitUpTo(Duration.ofMinutes(1));
    var ids = new AtomicLong();
    Supplier<Map<String, byte[]>> fresh = () -> Map.of("t" + ids.incrementAndGet(), Values.next());
    // Enough that a stall does not fill the queue's line of waiting workers.
    Map<String, byte[]> first = new HashMap<>();
    Stream.generate(fresh).limit(30L * perSecond).forEach(first::putAll);
    queue.submit(first);
    Operation work =
        (lane, i) ->
            queue
                .acquireAsync()
                .thenCompose(
                    task ->
                        task.commitAsync(
                            Commit.of(Change.write("result", Values.next()))
                                .submit("churn", fresh.get())
                                .thenFinish()));
    return run(stage, work, perSecond, () -> stage.client.purgePrefix("churn/"));
  }

  private static List<Target> run(Stage stage, Operation load, int perSecond, Runnable eachMinute) {
    Duration minute = stage.scaled(Duration.ofMinutes(1));
    List<Reading> readings = new ArrayList<>();
    while (readings.size() < MINUTES) {
      OpenLoop.measure(load, perSecond, Duration.ZERO, minute);
      eachMinute.run();
      var now =
          new Reading(
              stage.liveHeapBytes(), stage.residentBytes(), stage.stateRows(), stage.stateBytes());
      readings.add(now);
      System.err.printf(
          "  %2d of %s: %s of live heap, %s resident, %s rows, %s of state on disk%n",
          readings.size(),
          MINUTES,
          Figures.mebibytes(now.heap()),
          Figures.mebibytes(now.resident()),
          Figures.count(now.rows()),
          Figures.mebibytes(now.state()));
    }
    String soak =
        " in %s minutes at %s operations a second"
            .formatted(minute.multipliedBy(MINUTES).toMinutes(), Figures.count(perSecond));
    return List.of(
        flat("live heap" + soak, readings, Reading::heap, Figures::mebibytes),
        flat("resident memory" + soak, readings, Reading::resident, Figures::mebibytes),
        flat("rows" + soak, readings, Reading::rows, Figures::count),
        flat("state on disk" + soak, readings, Reading::state, Figures::mebibytes));
  }

  private static Target flat(
      String measure,
      List<Reading> readings,
      Function<Reading, Long> figure,
      LongFunction<String> show) {
    List<Long> figures = readings.stream().map(figure).toList();
    long filling = Collections.max(figures.subList(0, FILLING_MINUTES));
    long full = Collections.max(figures.subList(FILLING_MINUTES, MINUTES));
    return new Target(
        measure,
        "its peak in the last 30% is within 15% of the one before",
        show.apply(full) + " against " + show.apply(filling),
        full <= filling * SLACK);
  }
}
