package io.fencelog.coordinator.server.http.admission;

import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Reply;
import io.fencelog.coordinator.server.http.Problem;
import io.fencelog.coordinator.server.http.limits.Budget;
import io.fencelog.coordinator.server.http.limits.Limits;
import io.fencelog.schemas.WireSchema;
import io.javalin.http.Context;
import java.util.List;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/** One open request's claim on a budget, and the executor on which it runs. Thread-safe. */
public final class Permit {
  public static final String ATTRIBUTE = Permit.class.getName();

  final Limits limits;
  public final String principal;
  public final Executor executor;
  private Budget.@Nullable Claim claim;
  private long bodyBytes;
  private boolean released;

  Permit(Limits limits, String principal, Executor executor) {
    this.limits = limits;
    this.principal = principal;
    this.executor = executor;
  }

  public static Permit of(Context context) {
    return requireNonNull(context.<Permit>attribute(ATTRIBUTE));
  }

  /**
   * Moves an acquire that may wait to the waiters' budget, so that it does not crowd out short
   * requests. Its principal is also charged for the memory that is reserved for its leases
   * meanwhile.
   */
  public void becomeWaiter(long reservedBytes) {
    moveTo(limits.waiters, Limits.ofWaiter(bodyBytes()) + reservedBytes);
  }

  /** Moves a request that waits for news of leases to a budget of its own. */
  public void becomeWatcher(long bytes) {
    moveTo(limits.watchers, Limits.ofRequest(bodyBytes()) + bytes);
  }

  /** Moves the claim to the values budget if an outcome has a large value or page. */
  public void holdValues(Outcome outcome) {
    int bytes = outcome.getValue() == null ? 0 : outcome.getValue().remaining();
    if (outcome.getKind() == OutcomeKind.LISTED) {
      bytes =
          WireSchema.REPLY.codec().encode(new Reply(null, 0L, 0L, false, List.of(outcome))).length;
    }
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

  /** Replaces the current claim with another, and releases the old one. */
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

  /** Shrinks the claim to the body's real size, since a chunked body may have claimed more. */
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

  /** Releases the claim. Any claim that is granted to this request later is released at once. */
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
