package io.fencelog.client;

import io.fencelog.client.internal.lease.KeptLease;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Connects one lease to the work that it protects: calls the user's listeners, and interrupts the
 * work if the lease is lost.
 */
final class Guard implements KeptLease.Observer {
  private static final Logger log = LoggerFactory.getLogger(Lease.class);

  private final Session session;
  private final Consumer<Lease> onAtRisk;
  private final Consumer<LeaseLostException> onLost;
  private final SerialListeners listeners;
  private final CompletableFuture<Lease> lease = new CompletableFuture<>();
  private final CompletableFuture<Void> released = new CompletableFuture<>();

  /** Completes once the loss listener has returned. */
  private final CompletableFuture<Void> told = new CompletableFuture<>();

  /** The thread that will run the work and then release, if the client runs it. */
  private final @Nullable Thread worker;

  private boolean working;
  private boolean interrupted;

  Guard(
      Session session,
      Consumer<Lease> onAtRisk,
      Consumer<LeaseLostException> onLost,
      @Nullable Thread worker) {
    this.session = session;
    this.onAtRisk = onAtRisk;
    this.onLost = onLost;
    this.worker = worker;
    this.listeners = new SerialListeners(session.listeners);
  }

  void watch(Lease handle) {
    lease.complete(handle);
  }

  @Override
  public void renewed(Duration roundTrip) {
    session.renewed(roundTrip);
  }

  @Override
  public void atRisk() {
    listeners.add(() -> onAtRisk.accept(lease.join()));
  }

  @Override
  public void lost(LeaseLostException loss) {
    if (worker != null) {
      // The interrupt is a task of its own, because it can block while it closes a channel, and
      // must not wait behind a listener.
      session.listeners.execute(this::interrupt);
    }
    listeners.add(
        () -> {
          try {
            if (loss.reason() != LeaseLostException.Reason.CLIENT_CLOSED) {
              log.warn("{}", loss.getMessage());
            }
            onLost.accept(loss);
          } finally {
            told.complete(null);
            if (worker == null) {
              session.leases.remove(lease.join());
            }
          }
        });
  }

  synchronized void workStarts() {
    working = true;
  }

  /**
   * Called by the worker when the work ends. Prevents any later interrupt by this guard, clears the
   * thread's flag if the guard has interrupted it, and returns whether the guard has.
   */
  synchronized boolean workEnded() {
    working = false;
    if (interrupted) {
      Thread.interrupted();
    }
    return interrupted;
  }

  void released() {
    released.complete(null);
  }

  /**
   * Arranges for the lease to be released when the client closes, once its work has stopped as far
   * as the client can tell.
   */
  CompletableFuture<?> evict(Runnable release) {
    if (Thread.currentThread().equals(worker)) {
      // The work is itself closing the client, so it has not stopped: the lease must expire.
      return CompletableFuture.completedFuture(null);
    } else if (worker != null) {
      return released;
    } else if (listeners.isCalling()) {
      release.run();
      return released;
    }
    return CompletableFuture.anyOf(told, released).thenRun(release);
  }

  private synchronized void interrupt() {
    if (working && worker != null) {
      interrupted = true;
      worker.interrupt();
    }
  }
}
