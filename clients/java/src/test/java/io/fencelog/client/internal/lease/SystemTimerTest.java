package io.fencelog.client.internal.lease;

import static java.util.concurrent.TimeUnit.HOURS;
import static org.awaitility.Awaitility.await;

import java.time.Duration;
import java.util.OptionalLong;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.atomic.AtomicLong;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;

@Timeout(60)
class SystemTimerTest {
  private final AtomicLong readings = new AtomicLong();
  private volatile long wall;

  /** Its monotonic clock stands still, so every move of the wall clock is a suspend. */
  @AutoClose
  private final SystemTimer timer =
      new SystemTimer(new LeaseClock(this::monotonic, () -> wall, OptionalLong::empty));

  private long monotonic() {
    readings.incrementAndGet();
    return 0;
  }

  @Test
  void itPollsForASuspendOnlyWhileAnAlarmIsSet() throws InterruptedException {
    var resumed = new CountDownLatch(1);
    timer.onResume(resumed::countDown);
    var unusedShort = timer.schedule(0, () -> {});

    await()
        .atMost(Duration.ofSeconds(30))
        .during(Duration.ofNanos(2 * LeaseClock.WAKE_INTERVAL))
        .until(() -> readings.getAndSet(0) == 0);

    var unusedLong = timer.schedule(HOURS.toNanos(2), () -> {});
    readings.set(0);
    await().atMost(Duration.ofSeconds(30)).until(() -> readings.get() > 0);
    wall = HOURS.toNanos(1);
    resumed.await();
  }
}
