package io.fencelog.coordinator.dashboard;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;

class OnDemandTest {
  private final AtomicInteger builds = new AtomicInteger();

  @Test
  void itIsBuiltAgainAfterAFailureAndThenShared() {
    var over = new CountDownLatch(1);
    OnDemand.Upkeep<Integer> upkeep =
        (built, wanted) -> {
          if (builds.incrementAndGet() == 1) {
            throw new IllegalStateException("no Kafka");
          }
          built.accept(builds.get());
          over.await();
        };
    try (var thing = new OnDemand<>("thing", Duration.ofDays(1), upkeep)) {
      assertThatThrownBy(() -> thing.get().join()).hasRootCauseMessage("no Kafka");
      assertThat(thing.get().join()).isEqualTo(2);
      assertThat(thing.get().join()).isEqualTo(2);
      over.countDown();
    }
  }

  @Test
  void itIsDroppedWhenNobodyAsks() {
    OnDemand.Upkeep<Integer> upkeep =
        (built, wanted) -> {
          built.accept(builds.incrementAndGet());
          while (wanted.getAsBoolean()) {
            Thread.onSpinWait();
          }
        };
    try (var thing = new OnDemand<>("thing", Duration.ofMillis(1), upkeep)) {
      assertThat(thing.get().join()).isEqualTo(1);
      await().atMost(Duration.ofMinutes(1)).until(() -> thing.get().join() > 1);
    }
  }
}
