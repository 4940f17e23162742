package io.fencelog.client;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Command;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.atomic.AtomicReference;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Carries out a {@link LeaseRequest}: sends the opening command, and hands the lease to its caller
 * or runs work under it. If the lease does not reach the caller, for whatever reason, it is
 * withdrawn.
 */
record Acquirer(Session session, Consumer<Lease> onAtRisk, Consumer<LeaseLostException> onLost) {
  Acquirer alsoOnAtRisk(Consumer<Lease> listener) {
    return new Acquirer(session, both(onAtRisk, listener), onLost);
  }

  Acquirer alsoOnLost(Consumer<LeaseLostException> listener) {
    return new Acquirer(session, onAtRisk, both(onLost, listener));
  }

  Lease acquire(Command opening) throws InterruptedException {
    return await(opening, guard(null));
  }

  <T> CompletableFuture<T> acquireAsync(Command opening, Function<Lease, T> handle) {
    Lease lease;
    try {
      lease = start(opening, guard(null));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
      return CompletableFuture.failedFuture(e);
    } catch (UnavailableException e) {
      return CompletableFuture.failedFuture(e);
    }
    var result = new CompletableFuture<T>();
    var granted = new AtomicReference<T>();
    var unusedDelivery =
        session
            .async(lease.decision(), answer -> Session.accepted(opening, answer))
            .whenComplete(
                (answer, error) -> {
                  if (error == null) {
                    granted.set(handle.apply(lease));
                    result.complete(granted.get());
                  } else {
                    result.completeExceptionally(
                        error instanceof CompletionException ? error.getCause() : error);
                  }
                });
    // If the future ends without delivering the lease (it failed, was cancelled or timed out), no
    // caller can release the lease, so it is released here.
    var unusedCleanUp =
        result.whenComplete(
            (delivered, error) -> {
              if (delivered == null || !delivered.equals(granted.get())) {
                lease.withdraw();
              }
            });
    return result;
  }

  /** As {@link LeaseRequest#call}. */
  <T extends @Nullable Object, E extends Exception> T call(
      Command opening, LeaseRequest.Task<T, E> task) throws E, InterruptedException {
    Guard guard = guard(Thread.currentThread());
    Lease lease = await(opening, guard);
    T result;
    try {
      guard.workStarts();
      lease.ensureHeld();
      result = task.call(lease);
    } catch (Throwable failure) {
      boolean interruptedForLoss = guard.workEnded();
      try {
        lease.end();
      } catch (LeaseLostException loss) {
        if (failure instanceof InterruptedException && !interruptedForLoss) {
          // The interrupt came from the caller, and throwing the loss must not swallow it.
          Thread.currentThread().interrupt();
        }
        if (!(failure instanceof Error)) {
          loss.addSuppressed(failure);
          throw loss;
        }
      }
      throw failure;
    }
    guard.workEnded();
    lease.end();
    return result;
  }

  private Lease await(Command opening, Guard guard) throws InterruptedException {
    if (Thread.interrupted()) {
      throw new InterruptedException();
    }
    Lease lease = start(opening, guard);
    boolean granted = false;
    try {
      Session.accepted(opening, lease.decision().get());
      granted = true;
      return lease;
    } catch (ExecutionException e) {
      throw Session.rethrown(e);
    } finally {
      if (!granted) {
        lease.withdraw();
      }
    }
  }

  private Lease start(Command opening, Guard guard) throws InterruptedException {
    session.awaitRoom();
    var lease = new Lease(session, opening, guard);
    session.leases.add(lease);
    guard.watch(lease);
    if (session.isClosed()) {
      // A concurrent close may have listed the session's leases before this one was added.
      lease.withdraw();
      session.requireOpen();
    }
    return lease;
  }

  private Guard guard(@Nullable Thread worker) {
    return new Guard(session, onAtRisk, onLost, worker);
  }

  /** Combines two listeners. The second runs even if the first throws. */
  private static <T> Consumer<T> both(Consumer<T> first, Consumer<T> second) {
    requireNonNull(second, "listener");
    return event -> {
      try {
        first.accept(event);
      } finally {
        second.accept(event);
      }
    };
  }
}
