package io.fencelog.bench.scale;

import io.fencelog.bench.compare.WarmUp;
import io.fencelog.bench.load.ClosedLoop;
import io.fencelog.bench.load.Operation;
import io.fencelog.bench.load.Sample;
import io.fencelog.bench.report.Figures;
import io.fencelog.bench.report.Target;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ThreadLocalRandom;
import java.util.stream.DoubleStream;

/** The rate of writes over 10,000 leases, and then over a million with ten million behind them. */
public final class LargeState {
  private static final int ROUNDS = 3;
  private static final int REPORT_EVERY = 1_000_000;

  private LargeState() {}

  public static List<Target> run(Stage stage) {
    int live = stage.scaled(1_000_000);
    stage.raiseLeaseQuotas(live);
    Operation few = writes(stage, "few-", Operation.RESOURCES);
    WarmUp.run(
        stage.dev.server(),
        stage.scaled(Duration.ofSeconds(90)),
        List.of(() -> measure(stage, few)));
    double before = medianRate(stage, few);

    int past = stage.scaled(10_000_000);
    ClosedLoop.forEach(past, Stage.BULK_IN_FLIGHT, i -> acquireAndRelease(stage, i));
    System.err.println("  taking " + Figures.count(live) + " leases");
    double after = medianRate(stage, writes(stage, "live-", live));

    return List.of(
        new Target(
            "writes over %s live leases, with %s past resources, in a 1 GB heap"
                .formatted(Figures.count(live), Figures.count(past)),
            "at least half the rate over 10,000",
            "%s a second against %s; %s of live heap, %s resident, %s of state on disk"
                .formatted(
                    Figures.of(after),
                    Figures.of(before),
                    Figures.mebibytes(stage.liveHeapBytes()),
                    Figures.mebibytes(stage.residentBytes()),
                    Figures.mebibytes(stage.stateBytes())),
            after >= before / 2));
  }

  private static CompletableFuture<?> acquireAndRelease(Stage stage, int number) {
    if (number % REPORT_EVERY == 0) {
      System.err.println("  " + Figures.count(number) + " past resources");
    }
    String resource = "past-" + number;
    return stage
        .wire
        .acquire(resource, "t", Duration.ofHours(1), Duration.ZERO)
        .thenCompose(token -> stage.wire.release(resource, "t"));
  }

  /** Each goes to a lease chosen at random, which is the worst case for a cache. */
  private static Operation writes(Stage stage, String prefix, int leases) {
    long[] tokens = stage.hold(prefix, leases);
    return (lane, index) -> {
      int chosen = ThreadLocalRandom.current().nextInt(leases);
      return stage.write(prefix + chosen, tokens[chosen]);
    };
  }

  private static double medianRate(Stage stage, Operation writes) {
    return DoubleStream.generate(() -> measure(stage, writes).opsPerSecond())
        .limit(ROUNDS)
        .sorted()
        .toArray()[ROUNDS / 2];
  }

  private static Sample measure(Stage stage, Operation writes) {
    return ClosedLoop.measure(
        writes, Stage.IN_FLIGHT, Duration.ofSeconds(1), stage.scaled(Duration.ofSeconds(7)));
  }
}
