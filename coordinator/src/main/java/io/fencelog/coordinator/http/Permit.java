package io.fencelog.coordinator.http;

import static java.util.Objects.requireNonNull;

import io.fencelog.coordinator.http.limits.Budget;
import io.fencelog.coordinator.http.limits.Limits;
import io.javalin.http.Context;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** The room that one open request holds, and the threads on which it runs. Thread-safe. */
final class Permit {
  static final String ATTRIBUTE = Permit.class.getName();

  final Limits limits;
  final String principal;
  final Executor executor;
  private Budget.@Nullable Claim claim;
  private long bodyBytes;
  private boolean released;

  Permit(Limits limits, String principal, Executor executor) {
    this.limits = limits;
    this.principal = principal;
    this.executor = executor;
  }

  static Permit of(Context context) {
    return requireNonNull(context.<Permit>attribute(ATTRIBUTE));
  }

  /**
   * Moves an acquire that may wait for long out of the way of the requests that will not. Its
   * principal is also charged for the room that is reserved for its leases meanwhile.
   */
  void becomeWaiter(long reservedBytes) {
    moveTo(limits.waiters, Limits.ofWaiter(bodyBytes()) + reservedBytes);
  }

  /** Makes room for a value that was read, whose size could not be known before. */
  void holdValue(int bytes) {
    if (bytes > Limits.SMALL_BYTES) {
      moveTo(limits.values, Limits.ofValue(bytes));
    }
  }

  private void moveTo(Budget budget, long amount) {
    Budget.Claim room = budget.tryClaim(principal, amount);
    if (room == null) {
      throw Problem.of(budget.shed(principal));
    }
    hold(room);
  }

  /** Keeps a claim in place of the last. */
  void hold(Budget.@Nullable Claim next) {
    Budget.Claim spare = next;
    synchronized (this) {
      if (!released) {
        spare = claim;
        claim = next;
      }
    }
    if (spare != null) {
      spare.release();
    }
  }

  /** A chunked body has claimed room for more than it may have turned out to need. */
  void bodyWas(long bytes) {
    Budget.Claim held;
    synchronized (this) {
      bodyBytes = bytes;
      held = claim;
    }
    if (held != null) {
      held.shrinkTo(Limits.ofRequest(bytes));
    }
  }

  private synchronized long bodyBytes() {
    return bodyBytes;
  }

  /** Gives back the room, and any that is claimed for this request later. */
  void release() {
    Budget.Claim held;
    synchronized (this) {
      released = true;
      held = claim;
    }
    if (held != null) {
      held.release();
    }
  }
}
