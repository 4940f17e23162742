package io.fencelog.bench.scale;

import static io.fencelog.bench.load.Failure.require;

import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.bench.load.ClosedLoop;
import io.fencelog.bench.load.OpenLoop;
import io.fencelog.bench.load.Sample;
import io.fencelog.bench.load.Waits;
import io.fencelog.bench.report.Figures;
import io.fencelog.bench.report.Target;
import io.fencelog.client.Position;
import java.time.Duration;
import java.util.List;
import java.util.LongSummaryStatistics;
import java.util.function.Supplier;

/** Many leases are given one deadline and abandoned, while another is renewed all the time. */
public final class MassExpiry {
  private static final int RENEWALS_A_SECOND = 200;
  private static final Duration AFTERMATH = Duration.ofSeconds(8);
  private static final Duration SHORTEST_TTL = Duration.ofSeconds(1);
  private static final int TARGET_MS = 1_000;

  private MassExpiry() {}

  public static List<Target> run(Stage stage) {
    int count = stage.scaled(100_000);
    long token = Waits.result(stage.wire.hold("survivor"));
    Position start = stage.client.position();
    long deadline =
        System.nanoTime() + stage.scaled(Duration.ofSeconds(12)).plusSeconds(3).toNanos();
    Supplier<Duration> left = () -> Duration.ofNanos(deadline - System.nanoTime());
    ClosedLoop.forEach(
        count,
        Stage.IN_FLIGHT,
        i -> {
          Duration ttl = left.get();
          require(ttl.compareTo(SHORTEST_TTL) > 0, "too slow to grant them all in time, at", i);
          return stage.wire.acquire("doomed-" + i, "t", ttl, Duration.ZERO);
        });

    Sample renewals =
        OpenLoop.measure(
            (lane, index) -> stage.wire.renew("survivor", token),
            RENEWALS_A_SECOND,
            Duration.ZERO,
            left.get().plus(AFTERMATH));
    long sweptMs = sweptMs(stage, start, stage.client.position(), count);
    return List.of(
        new Target(
            "the slowest renewal while " + Figures.count(count) + " leases expire together",
            "within " + Figures.count(TARGET_MS) + " ms",
            "%s ms; they expired over %s ms"
                .formatted(Figures.of(renewals.maxMs()), Figures.count(sweptMs)),
            renewals.maxMs() <= TARGET_MS));
  }

  /** From the first expiry to the last, all of which must lie within the measurement. */
  private static long sweptMs(Stage stage, Position start, Position end, int count) {
    var times = new LongSummaryStatistics();
    try (var events = stage.client.events(start)) {
      while (times.getCount() < count) {
        List<Event> some = events.poll(Duration.ofSeconds(30));
        require(!some.isEmpty(), "not all expired, only", times.getCount());
        for (Event event : some) {
          if (event.getKind() == EventKind.EXPIRED && event.getResource().startsWith("doomed-")) {
            require(Position.of(event).compareTo(end) <= 0, "expired too late", event);
            times.accept(event.getAppendTime());
          }
        }
      }
    } catch (InterruptedException e) {
      throw Waits.interrupted(e);
    }
    return times.getMax() - times.getMin();
  }
}
