package io.fencelog.coordinator.server.http.limits;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;
import org.jspecify.annotations.Nullable;

/**
 * A non-blocking weighted semaphore that is fair among principals. Thread-safe.
 *
 * <p>A principal may hold three quarters of what the others leave free, so a few greedy ones still
 * leave room for a newcomer. Freed capacity goes to the waiting principal that holds least, and
 * each principal's claims are granted in order.
 */
public final class Budget {
  /** An amount that a principal holds until it is released. */
  public final class Claim {
    private final String principal;
    private long amount;

    private Claim(String principal, long amount) {
      this.principal = principal;
      this.amount = amount;
    }

    /** Releasing twice does no harm. */
    public void release() {
      shrinkTo(0);
    }

    /** Gives back what is held above an amount. */
    public void shrinkTo(long most) {
      synchronized (Budget.this) {
        if (most < amount) {
          count(principal, most - amount);
          amount = most;
        }
      }
      grantWaiting();
    }
  }

  private record Waiting(String principal, long amount, CompletableFuture<Claim> granted) {}

  private final String name;
  private final long capacity;
  private final boolean shared;
  private final Map<String, Long> held = new HashMap<>();
  private final Map<String, Set<Waiting>> queues = new LinkedHashMap<>();
  private final LongAdder refusals = new LongAdder();
  private long used;

  /**
   * Starts with all of its capacity free.
   *
   * @param name the budget's name in the manual and the metrics
   * @param shared false if every caller is the same principal, which may then use the whole
   *     capacity
   */
  Budget(String name, long capacity, boolean shared) {
    this.name = name;
    this.capacity = capacity;
    this.shared = shared;
  }

  /** Completes when there is room. To stop waiting, cancel the future or let it time out. */
  public CompletableFuture<Claim> claim(String principal, long amount) {
    var waiting = new Waiting(principal, amount, new CompletableFuture<>());
    synchronized (this) {
      if (queues.isEmpty() && hasRoom(principal, amount)) {
        return CompletableFuture.completedFuture(take(principal, amount));
      }
      queues.computeIfAbsent(principal, unused -> new LinkedHashSet<>()).add(waiting);
    }
    var unused =
        waiting
            .granted()
            .exceptionally(
                gaveUp -> {
                  dequeue(waiting);
                  grantWaiting();
                  return null;
                });
    grantWaiting();
    return waiting.granted();
  }

  /** Null if there is no room just now. */
  public synchronized @Nullable Claim tryClaim(String principal, long amount) {
    return hasRoom(principal, amount) ? take(principal, amount) : null;
  }

  public synchronized boolean hasRoom(String principal, long amount) {
    long own = heldBy(principal);
    long left = capacity - (used - own);
    return own + capped(amount) <= (shared ? left * 3 / 4 : left);
  }

  /** Claims an amount even if there is no room, for memory that is already in use. */
  public synchronized Claim take(String principal, long amount) {
    count(principal, capped(amount));
    return new Claim(principal, capped(amount));
  }

  /** Counts a request that is refused for lack of room, and returns the reason. */
  public synchronized Shed shed(String principal) {
    refusals.increment();
    return new Shed(name, shared && heldBy(principal) > 0);
  }

  String name() {
    return name;
  }

  long refusals() {
    return refusals.sum();
  }

  /** Caps a claim, so that even the largest can be granted on an idle server. */
  private long capped(long amount) {
    return Math.min(amount, capacity * 3 / 4);
  }

  private long heldBy(String principal) {
    return held.getOrDefault(principal, 0L);
  }

  private void count(String principal, long change) {
    used += change;
    long own = heldBy(principal) + change;
    held.compute(principal, (unused, before) -> own == 0 ? null : own);
  }

  private synchronized void dequeue(Waiting waiting) {
    Set<Waiting> queue = queues.remove(waiting.principal());
    if (queue != null) {
      queue.remove(waiting);
      // Requeue the principal at the back, so that principals that hold equal amounts take turns.
      if (!queue.isEmpty()) {
        queues.put(waiting.principal(), queue);
      }
    }
  }

  private void grantWaiting() {
    List<Runnable> grants = new ArrayList<>();
    synchronized (this) {
      for (Waiting next = next(); next != null; next = next()) {
        dequeue(next);
        Claim claim = take(next.principal(), next.amount());
        CompletableFuture<Claim> granted = next.granted();
        grants.add(
            () -> {
              if (!granted.complete(claim)) {
                claim.release();
              }
            });
      }
    }
    grants.forEach(Runnable::run);
  }

  /**
   * The next claim to grant, or null. Only the principals that hold least are considered, even if
   * another's claim would fit, because otherwise a large claim could starve.
   */
  private @Nullable Waiting next() {
    long least = Long.MAX_VALUE;
    for (String principal : queues.keySet()) {
      least = Math.min(least, heldBy(principal));
    }
    for (Set<Waiting> queue : queues.values()) {
      Waiting first = queue.iterator().next();
      if (heldBy(first.principal()) == least && hasRoom(first.principal(), first.amount())) {
        return first;
      }
    }
    return null;
  }
}
