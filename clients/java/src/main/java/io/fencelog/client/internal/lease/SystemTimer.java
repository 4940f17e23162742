package io.fencelog.client.internal.lease;

import io.fencelog.client.internal.Alarms;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicBoolean;

/**
 * The real timer, with one thread. The JDK's timers stand still while the machine is suspended, so
 * as long as any alarm is set, this one polls its clock for a suspend.
 */
public final class SystemTimer implements LeaseTimer {
  private final Alarms alarms = new Alarms("fencelog-renewer");
  private final LeaseClock clock;
  private final long origin;
  private final AtomicBoolean polling = new AtomicBoolean();
  private volatile Runnable onResume = () -> {};

  /** The clock's time asleep at the last poll. */
  private volatile long asleep;

  public SystemTimer(LeaseClock clock) {
    this.clock = clock;
    origin = clock.nanos();
    asleep = clock.asleep();
  }

  @Override
  public long now() {
    return clock.nanos() - origin;
  }

  @Override
  public Future<?> schedule(long at, Runnable task) {
    Future<?> alarm = alarms.set(at - now(), task);
    // This follows the alarm, so that a poll which is just ending sees one or the other.
    schedulePoll();
    return alarm;
  }

  @Override
  public void onResume(Runnable listener) {
    onResume = listener;
  }

  @Override
  public void close() {
    alarms.close();
  }

  private void schedulePoll() {
    if (!polling.get() && !polling.getAndSet(true)) {
      var unused = alarms.set(LeaseClock.WAKE_INTERVAL, this::poll);
    }
  }

  private void poll() {
    polling.set(false);
    if (!alarms.isEmpty()) {
      schedulePoll();
    }
    long before = asleep;
    asleep = clock.asleep();
    if (asleep != before) {
      onResume.run();
    }
  }
}
