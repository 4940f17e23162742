package io.fencelog.bench.scale;

import io.fencelog.bench.load.Waits;
import io.fencelog.bench.report.Figures;
import io.fencelog.bench.report.Target;
import io.fencelog.client.Change;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.atomic.LongAccumulator;
import java.util.stream.IntStream;

/**
 * A thread writes as fast as its client lets it, and waits for no answer. That client and another
 * hold short leases meanwhile.
 */
public final class Overload {
  private static final int VALUE_BYTES = 1_000;
  private static final int LEASES = 50;
  private static final Duration TTL = Duration.ofSeconds(5);

  /** Twice what the client says that it queues. */
  private static final long MOST_UNANSWERED_BYTES = 32 << 20;

  private final LongAccumulator slowestRenewalMs = new LongAccumulator(Math::max, 0);
  private final AtomicLong unanswered = new AtomicLong();
  private final AtomicLong failed = new AtomicLong();
  private long mostUnanswered;
  private long sent;

  private Overload() {}

  public static List<Target> run(Stage stage) {
    var check = new Overload();
    Duration duration = stage.scaled(Duration.ofSeconds(20)).plus(TTL);
    try (var flooder = Fencelog.connect(stage.dev.kafka());
        var bystander = Fencelog.connect(stage.dev.kafka())) {
      List<Lease> leases = new ArrayList<>(check.keep(flooder, "flooder-"));
      leases.addAll(check.keep(bystander, "bystander-"));
      check.flood(flooder, Waits.result(stage.wire.hold("flooded")), duration);
      long lost = leases.stream().filter(lease -> !lease.isHeld()).count();
      long mostBytes = check.mostUnanswered * VALUE_BYTES;
      return List.of(
          new Target(
              "%s writes of 1 kB in %s s, sent without waiting"
                  .formatted(Figures.count(check.sent), duration.toSeconds()),
              "the caller is held back, and none fails",
              "at most %s unanswered, %s failed, and %s of live heap after"
                  .formatted(
                      Figures.mebibytes(mostBytes),
                      check.failed,
                      Figures.mebibytes(stage.liveHeapBytes())),
              mostBytes <= MOST_UNANSWERED_BYTES && check.failed.get() == 0),
          new Target(
              leases.size() + " leases with a TTL of 5 s meanwhile, half of them on that client",
              "none is lost",
              "%s lost; the slowest renewal took %s ms".formatted(lost, check.slowestRenewalMs),
              lost == 0));
    }
  }

  private List<Lease> keep(Fencelog client, String prefix) {
    client.onRenewal(roundTrip -> slowestRenewalMs.accumulate(roundTrip.toMillis()));
    return IntStream.range(0, LEASES)
        .mapToObj(i -> Waits.result(client.lease(prefix + i).ttl(TTL).acquireAsync()))
        .toList();
  }

  private void flood(Fencelog client, long token, Duration duration) {
    byte[] value = new byte[VALUE_BYTES];
    new Random(1).nextBytes(value);
    long start = System.nanoTime();
    while (System.nanoTime() - start < duration.toNanos()) {
      mostUnanswered = Math.max(mostUnanswered, unanswered.incrementAndGet());
      var unused =
          client
              .applyAsync("flooded", token, Change.write("k" + sent++ % 1_000, value))
              .whenComplete(
                  (version, error) -> {
                    failed.addAndGet(error == null ? 0 : 1);
                    unanswered.decrementAndGet();
                  });
    }
    Waits.until("the last answers", () -> unanswered.get() == 0);
  }
}
