package io.fencelog.bench.load;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.Test;

class LoopsTest {
  private static final Duration BRIEF = Duration.ofMillis(50);

  @Test
  void aClosedLoopFillsEveryLaneAndNoTwoLanesShareAResource() {
    int lanes = 64;
    var owners = new ConcurrentHashMap<Integer, Integer>();
    var started = new AtomicLong();
    var allStarted = new CompletableFuture<Boolean>();
    Operation operation =
        (lane, index) -> {
          assertThat(index).isBetween(0, 99);
          assertThat(owners.computeIfAbsent(index, unused -> lane)).isEqualTo(lane);
          // Nothing is answered until all the lanes are in flight together.
          if (started.incrementAndGet() == lanes) {
            allStarted.complete(true);
          }
          return allStarted.thenRunAsync(() -> Waits.sleep(Duration.ofMillis(1)));
        };

    Sample sample = ClosedLoop.measure(operation, lanes, 100, Duration.ZERO, BRIEF);

    assertThat(sample.operations()).isEqualTo(started.get()).isGreaterThanOrEqualTo(lanes);
  }

  @Test
  void oneWrongOutcomeFailsTheMeasurement() {
    Operation operation = (lane, index) -> CompletableFuture.failedFuture(new Failure("refused"));

    assertThatThrownBy(() -> ClosedLoop.measure(operation, 4, BRIEF, BRIEF)).hasMessage("refused");
    assertThatThrownBy(() -> OpenLoop.measure(operation, 100, BRIEF, BRIEF)).hasMessage("refused");
    assertThatThrownBy(() -> ClosedLoop.forEach(9, 4, i -> operation.start(0, i)))
        .hasMessage("refused");
  }

  @Test
  void aStallInAnOpenLoopCountsAgainstEveryOperationThatItHeldUp() {
    Operation stallsOnce =
        (lane, index) -> {
          if (index == 0) {
            Waits.sleep(Duration.ofMillis(150));
          }
          return CompletableFuture.completedFuture(true);
        };

    Sample sample = OpenLoop.measure(stallsOnce, 1_000, Duration.ZERO, BRIEF);

    assertThat(sample.operations()).isEqualTo(50);
    assertThat(sample.p50Ms()).isGreaterThan(100);
  }
}
