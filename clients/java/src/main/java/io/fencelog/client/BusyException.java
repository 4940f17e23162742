package io.fencelog.client;

import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Obstacle;
import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/**
 * A lease or an earlier waiter conflicts with the request, and its wait, if any, is over or the
 * queue is full.
 */
public final class BusyException extends FencelogException {
  private static final long serialVersionUID = 1;

  private final String resource;
  private final @Nullable String holder;
  private final @Nullable Duration remaining;
  private final @Nullable String blockedBy;
  private final boolean shared;
  private final boolean subtree;
  private final boolean waiting;

  public BusyException(
      String message, String resource, @Nullable String holder, @Nullable Duration remaining) {
    this(message, resource, holder, remaining, new Outcome());
  }

  /**
   * Not for users.
   *
   * @hidden
   */
  @SuppressWarnings("InvalidBlockTag") // Javadoc does hide a constructor.
  public BusyException(String message, String resource, Obstacle obstacle) {
    this(message, resource, obstacle.held().getHolder(), obstacle.remaining(), obstacle.held());
  }

  private BusyException(
      String message,
      String resource,
      @Nullable String holder,
      @Nullable Duration remaining,
      Outcome held) {
    super(message);
    this.resource = resource;
    this.holder = holder;
    this.remaining = remaining;
    blockedBy = held.getBlockedBy();
    shared = Boolean.TRUE.equals(held.getShared());
    subtree = Boolean.TRUE.equals(held.getSubtree());
    waiting = Boolean.TRUE.equals(held.getWaiting());
  }

  /**
   * The resource that was held. For {@link Fencelog#leaseAllOf}, it is a member that was held; for
   * {@link Fencelog#leaseAnyOf}, the one whose lease had the least time left.
   */
  public String resource() {
    return resource;
  }

  /** The holder of the lease or waiter that blocked the attempt, if known. */
  public Optional<String> holder() {
    return Optional.ofNullable(holder);
  }

  /** How long that holder's lease had left without another renewal, if known. */
  public Optional<Duration> remaining() {
    return Optional.ofNullable(remaining);
  }

  /**
   * The resource of the lease or waiter in the way, if it is not {@link #resource} itself: the root
   * of a subtree above it, or a name inside the subtree that was asked for.
   */
  public Optional<String> blockedBy() {
    return Optional.ofNullable(blockedBy);
  }

  /** Whether the lease or waiter in the way is shared. */
  public boolean isShared() {
    return shared;
  }

  /** Whether the lease or waiter in the way covers a subtree. */
  public boolean isSubtree() {
    return subtree;
  }

  /**
   * Whether an earlier waiter is in the way, and not a lease. {@link #remaining} is then the time
   * until that waiter must show that it is alive.
   */
  public boolean isWaiting() {
    return waiting;
  }
}
