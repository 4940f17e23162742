package io.fencelog.bench.scale;

import io.fencelog.bench.compare.WarmUp;
import io.fencelog.bench.load.ClosedLoop;
import io.fencelog.bench.load.Sample;
import io.fencelog.bench.report.Figures;
import io.fencelog.bench.report.Target;
import io.fencelog.bench.systems.Backlog;
import io.fencelog.bench.systems.FencelogBacklog;
import java.time.Duration;
import java.util.List;
import java.util.stream.DoubleStream;

/** The rate at which tasks are worked from a short queue, and then from one of a million. */
public final class LargeBacklog {
  private static final int ROUNDS = 3;

  private LargeBacklog() {}

  public static List<Target> run(Stage stage) {
    var backlog = new FencelogBacklog(stage.client, "backlog");
    WarmUp.run(
        stage.dev.server(),
        stage.scaled(Duration.ofSeconds(90)),
        List.of(() -> measure(backlog, Backlog.ENOUGH)));
    double before = medianRate(backlog, Backlog.ENOUGH);
    int waiting = stage.scaled(1_000_000);
    double after = medianRate(backlog, waiting + Backlog.ENOUGH);
    backlog.verify();
    return List.of(
        new Target(
            "tasks with over %s waiting, in a 512 MB heap".formatted(Figures.count(waiting)),
            "at least half the rate with up to " + Figures.count(Backlog.ENOUGH),
            "%s a second against %s; %s of live heap, %s of state on disk"
                .formatted(
                    Figures.of(after),
                    Figures.of(before),
                    Figures.mebibytes(stage.liveHeapBytes()),
                    Figures.mebibytes(stage.stateBytes())),
            after >= before / 2));
  }

  private static double medianRate(Backlog backlog, int waiting) {
    return DoubleStream.generate(() -> measure(backlog, waiting).opsPerSecond())
        .limit(ROUNDS)
        .sorted()
        .toArray()[ROUNDS / 2];
  }

  private static Sample measure(Backlog backlog, int waiting) {
    return ClosedLoop.measure(
        backlog.fillTo(waiting), Stage.IN_FLIGHT, Duration.ofSeconds(1), Duration.ofSeconds(3));
  }
}
