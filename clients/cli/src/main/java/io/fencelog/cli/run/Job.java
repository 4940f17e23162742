package io.fencelog.cli.run;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.cli.Exit;
import io.fencelog.cli.output.Output;
import io.fencelog.cli.process.GroupInterruptProbe;
import io.fencelog.cli.process.InterruptHandler;
import io.fencelog.cli.process.NativeProcess;
import io.fencelog.cli.process.ProcessFamily;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseState;
import io.fencelog.client.internal.lease.KeptLease;
import io.fencelog.client.internal.lease.LeaseClock;
import java.io.IOException;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Semaphore;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * Runs a command for as long as its lease lasts, and no longer.
 *
 * <p>Other threads only call {@link #wake}. The thread in {@link #supervise} then rereads the state
 * of the lease and of the processes, and acts on it. The lease is renewed until the last process
 * has exited, so that it also covers a slow shutdown. A job may run one command after another.
 */
final class Job implements KeptLease.Observer, AutoCloseable {
  private final Semaphore news = new Semaphore(0);
  private final Duration killAfter;
  private final LeaseClock clock;
  private volatile boolean cancelled;
  private volatile boolean interrupted;

  /** Set while a command runs that shares this process's terminal. */
  private volatile @Nullable GroupInterruptProbe witness;

  /** Set under this object's lock, since a command can get a Ctrl-C before its start returns. */
  private volatile @Nullable Process running;

  private boolean survivors;
  private @Nullable Watchdog watchdog;

  /**
   * Makes a job that allows {@code killAfter} between TERM and KILL while the lease is still held.
   */
  Job(Duration killAfter, LeaseClock clock) {
    this.killAfter = killAfter;
    this.clock = clock;
  }

  @Override
  public void renewed(Duration roundTrip) {
    wake();
  }

  @Override
  public void lost(LeaseLostException loss) {
    wake();
  }

  /** Asks the job to end. Any thread may call it. */
  void cancel() {
    cancelled = true;
    wake();
  }

  /**
   * Handles an INT, which may take a second. A Ctrl-C has reached the command too, and it is for
   * the command to decide whether to end. Any other INT cancels the job.
   */
  void interrupt() {
    interrupted = true;
    GroupInterruptProbe witness = this.witness;
    Process child;
    synchronized (this) {
      child = running;
    }
    if (witness == null
        || child == null
        || ProcessFamily.hasLeftGroup(child.toHandle())
        || !witness.sawInterrupt()) {
      cancel();
    }
  }

  /** Whether it was asked to end, even if that was left to the command. */
  boolean isCancelled() {
    return cancelled || interrupted;
  }

  /**
   * Whether any of the job's processes may still be running. If so, the lease must not be released.
   */
  boolean hasSurvivors() {
    return survivors;
  }

  /** Waits for something, and returns false if the job was cancelled first. */
  boolean waitFor(CompletableFuture<?> event) throws InterruptedException {
    var unused = event.whenComplete((result, error) -> wake());
    while (!event.isDone() && !cancelled) {
      news.acquire();
    }
    return !cancelled;
  }

  /**
   * Runs the command, ends all that it started, and returns its exit code.
   *
   * @param started gets the process as soon as there is one, and must not block
   */
  int run(ProcessBuilder command, Grant grant, Consumer<Process> started)
      throws IOException, InterruptedException {
    KeptLease lease = grant.lease();
    // After a loss, the command gets half the grace. The other half allows for KILL to take effect,
    // and for clock drift.
    Duration afterLoss = grant.grace().dividedBy(2);
    String mark = ProcessFamily.newMark();
    var family = new ProcessFamily(mark);
    Watchdog watchdog = readyWatchdog();
    watchdog.guard(mark, killAfter.compareTo(afterLoss) < 0 ? killAfter : afterLoss);
    try {
      if (family.sharesTerminal(command)) {
        NativeProcess.ignoreQuit();
        witness = GroupInterruptProbe.start();
      }
      if (cancelled || lease.state() == LeaseState.LOST) {
        return Exit.FAILED;
      }
      // Arm the watchdog before the command starts, in case this process freezes just then.
      watchdog.killAt(System.nanoTime() + lease.remaining().plus(afterLoss).toNanos());
      Process child;
      synchronized (this) {
        child = family.start(command);
        running = child;
      }
      watchdog.adopt(child);
      survivors = true;
      try {
        started.accept(child);
        var unused = child.onExit().thenRun(this::wake);
        supervise(child, family, watchdog, grant, afterLoss.toNanos());
      } finally {
        Set<ProcessHandle> left = family.kill();
        survivors = !left.isEmpty();
        if (survivors) {
          Output.note("could not end the processes " + left + ", so the lease is left to run out");
        }
      }
      return survivors ? Exit.FAILED : child.waitFor();
    } finally {
      watchdog.standDown();
      running = null;
      GroupInterruptProbe used = witness;
      witness = null;
      if (used != null) {
        used.close();
      }
    }
  }

  @Override
  public void close() {
    if (watchdog != null) {
      watchdog.close();
    }
  }

  private Watchdog readyWatchdog() throws IOException {
    if (watchdog == null || !watchdog.awaitReady()) {
      close();
      watchdog = Watchdog.start();
      if (!watchdog.awaitReady()) {
        throw new IOException("its watchdog did not start");
      }
    }
    return watchdog;
  }

  /** Returns when all of the command's processes have exited, or when it is time to send KILL. */
  private void supervise(
      Process child, ProcessFamily family, Watchdog watchdog, Grant grant, long afterLoss)
      throws InterruptedException {
    long killAt = clock.nanos();
    long told = killAt;
    Long exitedAt = null;
    Long terminatedAt = null;
    while (true) {
      long now = clock.nanos();
      long remaining = grant.remaining().toNanos();
      boolean lost = grant.loss() != null;
      if (remaining > 0) {
        killAt = now + remaining + afterLoss;
      } else if (killAt - now > afterLoss) {
        // The lease was taken away before its deadline, so bring the KILL forward.
        killAt = now + afterLoss;
      }
      if (Math.abs(killAt - told) > MILLISECONDS.toNanos(1)) {
        watchdog.killAt(killAt - clock.asleep());
        told = killAt;
      }
      boolean exited = !child.isAlive();
      if (exited && exitedAt == null) {
        exitedAt = now;
      }
      // A shell dies of a Ctrl-C at once, while the program that it ran may still be cleaning up.
      boolean cleaningUp =
          exitedAt != null
              && witness != null
              && (interrupted || child.exitValue() == InterruptHandler.EXIT_CODE)
              && now - exitedAt < killAfter.toNanos()
              && family.isHandlingInterrupt();
      if (terminatedAt == null && (lost || cancelled || (exited && !cleaningUp))) {
        terminatedAt = now;
        if (!family.terminate()) {
          return;
        }
      }
      if (terminatedAt == null && !cleaningUp) {
        news.acquire();
      } else if (terminatedAt != null
          && (now - killAt >= 0
              || now - terminatedAt >= killAfter.toNanos()
              || family.members().isEmpty())) {
        return;
      } else {
        news.tryAcquire(ProcessFamily.POLL_MS, MILLISECONDS);
      }
    }
  }

  private void wake() {
    news.release();
  }
}
