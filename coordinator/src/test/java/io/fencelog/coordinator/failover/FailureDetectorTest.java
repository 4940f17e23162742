package io.fencelog.coordinator.failover;

import static org.assertj.core.api.Assertions.assertThat;

import java.util.ArrayDeque;
import java.util.Deque;
import java.util.function.LongUnaryOperator;
import org.junit.jupiter.api.Test;

class FailureDetectorTest {
  private static final long NEVER = -1;

  private final FailureDetector detector = new FailureDetector();

  @Test
  void aSilentCoordinatorIsRemovedOnceWhileKafkaWorks() {
    detector.heard("a", 0);
    assertThat(removedAt(0, 5_000, this::promptly)).isEqualTo(810);
    assertThat(removedAt(810, 60_000, this::promptly)).isEqualTo(NEVER);
  }

  @Test
  void oneThatWasNeverHeardIsLeftToTheGroup() {
    assertThat(removedAt(0, 60_000, this::promptly)).isEqualTo(NEVER);
  }

  @Test
  void aLateHeartbeatClearsIt() {
    for (long beat = 0; beat < 60_000; beat += 790) {
      detector.heard("a", beat);
      assertThat(removedAt(beat, beat + 790, this::promptly)).isEqualTo(NEVER);
    }
  }

  @Test
  void nobodyIsRemovedDuringAnOutageNorUntilOthersHaveHadTimeToReconnect() {
    detector.heard("a", 0);
    LongUnaryOperator outage = sentAt -> Math.max(sentAt, 30_000) + 10;
    assertThat(removedAt(0, 60_000, outage)).isBetween(36_800L, 37_000L);
  }

  @Test
  void probesThatAreLostCountAsAnOutage() {
    detector.heard("a", 0);
    assertThat(removedAt(0, 10_000, sentAt -> Long.MAX_VALUE)).isEqualTo(NEVER);
    detector.heard("a", 10_000); // It was written before the outage.
    assertThat(removedAt(10_000, 60_000, this::promptly)).isBetween(16_800L, 17_300L);
  }

  @Test
  void eachRemovalDoublesThePatienceUntilAllHasBeenCalm() {
    for (long round = 0; round < 4; round++) {
      long beat = round * 20_000;
      detector.heard("a", beat);
      assertThat(removedAt(beat, beat + 20_000, this::promptly) - beat)
          .isEqualTo((800L << round) + 10);
    }
    detector.heard("a", 400_000);
    assertThat(removedAt(400_000, 420_000, this::promptly)).isEqualTo(400_810);
  }

  @Test
  void aCoordinatorThatHasHandedOverIsNotRemovedButItsSuccessorIs() {
    detector.heard("a", 0);
    detector.resigned("a");
    assertThat(removedAt(0, 10_000, this::promptly)).isEqualTo(NEVER);
    detector.heard("b", 10_000);
    detector.resigned("a");
    assertThat(removedAt(10_000, 20_000, this::promptly)).isEqualTo(10_810);
  }

  @Test
  void aRemovalThatFailedIsRepeatedAfterTwiceTheSilence() {
    detector.heard("a", 0);
    assertThat(removedAt(0, 5_000, this::promptly)).isEqualTo(810);
    detector.removalFailed("a");
    assertThat(removedAt(810, 5_000, this::promptly)).isEqualTo(1_610);
  }

  @Test
  void aRemovalThatFailedIsNotRepeatedAfterNewerNews() {
    detector.heard("a", 0);
    assertThat(removedAt(0, 5_000, this::promptly)).isEqualTo(810);
    detector.heard("b", 900);
    detector.resigned("b");
    detector.removalFailed("a");
    assertThat(removedAt(900, 60_000, this::promptly)).isEqualTo(NEVER);
  }

  private long promptly(long sentAt) {
    return sentAt + 10;
  }

  /** Lets time pass with no heartbeat, while Kafka returns each probe at the given time. */
  private long removedAt(long from, long until, LongUnaryOperator returnsAt) {
    Deque<Long> probes = new ArrayDeque<>();
    for (long now = from; now < until; now += 10) {
      while (!probes.isEmpty() && returnsAt.applyAsLong(probes.peek()) <= now) {
        if (detector.probeReturned(probes.remove(), now) != null) {
          return now;
        }
      }
      if (detector.probeIsDue(now)) {
        probes.add(now);
      }
    }
    return NEVER;
  }
}
