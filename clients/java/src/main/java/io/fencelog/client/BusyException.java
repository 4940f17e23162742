package io.fencelog.client;

import java.time.Duration;
import java.util.Optional;
import org.jspecify.annotations.Nullable;

/** Someone else holds the resource, and the wait for it, if any, is over or its queue is full. */
public final class BusyException extends FencelogException {
  private static final long serialVersionUID = 1;

  private final String resource;
  private final @Nullable String holder;
  private final @Nullable Duration remaining;

  public BusyException(
      String message, String resource, @Nullable String holder, @Nullable Duration remaining) {
    super(message);
    this.resource = resource;
    this.holder = holder;
    this.remaining = remaining;
  }

  /**
   * The resource that was held. For {@link Fencelog#leaseAllOf}, it is the first member that was
   * held; for {@link Fencelog#leaseAnyOf}, the one whose lease had the least time left.
   */
  public String resource() {
    return resource;
  }

  /** The holder of the lease that blocked the attempt, if known. */
  public Optional<String> holder() {
    return Optional.ofNullable(holder);
  }

  /** How long that holder's lease had left without another renewal, if known. */
  public Optional<Duration> remaining() {
    return Optional.ofNullable(remaining);
  }
}
