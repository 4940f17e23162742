package io.fencelog.spring;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.client.FencelogException;
import io.fencelog.client.Lease;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.function.Consumer;
import net.javacrumbs.shedlock.core.AbstractSimpleLock;
import net.javacrumbs.shedlock.core.LockConfiguration;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** One run of a job: its lease, and the thread to interrupt if the lease is lost. */
final class JobLock extends AbstractSimpleLock {
  private static final Logger log = LoggerFactory.getLogger(FencelogLockProvider.class);

  private final Thread thread = Thread.currentThread();
  private final Consumer<JobLock> onUnlock;
  private final CountDownLatch jobEnded = new CountDownLatch(1);
  private final CountDownLatch released = new CountDownLatch(1);
  private volatile @Nullable Lease lease;
  private volatile long grantedAt;

  // Guarded by this.
  private boolean stopping;
  private boolean interrupted;

  JobLock(LockConfiguration terms, Consumer<JobLock> onUnlock) {
    super(terms);
    this.onUnlock = onUnlock;
  }

  /**
   * Starts the time of {@code lockAtLeastFor}. If that began with the request, a slow answer would
   * use it up, and another instance could run the same tick.
   */
  synchronized void granted(Lease lease) {
    this.lease = lease;
    grantedAt = System.nanoTime();
    interruptIfStopping();
  }

  Lease lease() {
    return requireNonNull(lease);
  }

  boolean isCallers() {
    return thread.equals(Thread.currentThread());
  }

  /**
   * Interrupts the job and waits for its end, since a client that is closing releases the lease
   * when this returns. The client waits 30 s at most, and then leaves the lease to expire.
   */
  void stopJob() {
    interruptJob();
    try {
      if (!jobEnded.await(1, MINUTES)) {
        log.warn("The job {} still runs a minute after it lost its lock", name());
      }
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  synchronized void interruptJob() {
    if (!stopping) {
      stopping = true;
      interruptIfStopping();
    }
  }

  /** Waits until the lock is released, or until a time of {@link System#nanoTime}. */
  void awaitRelease(long deadline) throws InterruptedException {
    if (!released.await(deadline - System.nanoTime(), NANOSECONDS)) {
      log.warn("The job {} has not stopped, so it loses its lock when the client closes", name());
    }
  }

  synchronized boolean wasInterrupted() {
    return interrupted;
  }

  synchronized void interruptIfStopping() {
    if (stopping && lease != null && jobEnded.getCount() > 0) {
      interrupted = true;
      thread.interrupt();
    }
  }

  /** Throws nothing, because that would hide what the job threw. */
  @Override
  protected void doUnlock() {
    boolean restoreFlag;
    synchronized (this) {
      jobEnded.countDown();
      // The flag would cut the release short. If this lock set it, it ends with the job.
      restoreFlag = Thread.interrupted() && !(interrupted && isCallers());
    }
    try {
      release();
    } finally {
      released.countDown();
      onUnlock.accept(this);
      if (restoreFlag) {
        Thread.currentThread().interrupt();
      }
    }
  }

  private void release() {
    Lease lease = lease();
    Duration rest = lockConfiguration.getLockAtLeastFor().minusNanos(System.nanoTime() - grantedAt);
    if (rest.isNegative()) {
      lease.close();
      return;
    }
    try {
      lease.releaseWithCoolDown(rest, "lockAtLeastFor");
    } catch (FencelogException | IllegalStateException e) {
      // Rule version 1 has no cool-downs, and an outage may have swallowed this one. Either way the
      // lease itself keeps the others out, until it is closed.
      log.debug("The lock {} has no cool-down, so it is kept for {}", name(), rest, e);
      CompletableFuture.delayedExecutor(rest.toNanos(), NANOSECONDS, Runnable::run)
          .execute(
              () -> {
                var unused = lease.releaseAsync();
              });
    }
  }

  String name() {
    return lockConfiguration.getName();
  }
}
