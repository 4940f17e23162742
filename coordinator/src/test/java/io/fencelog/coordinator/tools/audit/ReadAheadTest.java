package io.fencelog.coordinator.tools.audit;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Supplier;
import org.junit.jupiter.api.Test;

class ReadAheadTest {
  private final AtomicInteger drawn = new AtomicInteger();

  @Test
  void everyItemComesBeforeTheSourcesFailure() {
    Supplier<Integer> source =
        () -> {
          if (drawn.incrementAndGet() > 1_000) {
            throw new IllegalStateException("the broker is down");
          }
          return drawn.get();
        };
    try (var ahead = new ReadAhead<>(source, item -> 10_000)) {
      for (int expected = 1; expected <= 1_000; expected++) {
        assertThat(ahead.next()).isEqualTo(expected);
      }
      assertThatThrownBy(ahead::next).hasMessage("the broker is down");
    }
  }

  @Test
  void itRunsOnlyABoundedWayAhead() {
    var drawer = new AtomicReference<Thread>();
    Supplier<Integer> endless =
        () -> {
          drawer.set(Thread.currentThread());
          return drawn.incrementAndGet();
        };
    try (var unused = new ReadAhead<>(endless, item -> 1 << 20)) {
      await()
          .atMost(Duration.ofMinutes(1))
          .until(() -> drawer.get() != null && drawer.get().getState() == Thread.State.WAITING);
      assertThat(drawn.get()).isLessThan(10);
    }
  }

  @Test
  void closingWaitsForASourceThatIsBlocked() throws InterruptedException {
    var entered = new CountDownLatch(1);
    var left = new AtomicBoolean();
    Supplier<Integer> blocked =
        () -> {
          entered.countDown();
          try {
            new CountDownLatch(1).await();
          } catch (InterruptedException swallowed) {
            left.set(true);
          }
          return 1;
        };
    try (var unused = new ReadAhead<>(blocked, item -> 1 << 20)) {
      entered.await();
    }
    assertThat(left).isTrue();
  }
}
