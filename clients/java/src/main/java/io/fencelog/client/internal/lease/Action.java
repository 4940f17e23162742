package io.fencelog.client.internal.lease;

import io.fencelog.avro.Command;
import io.fencelog.client.FencelogException;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.internal.Answer;
import java.time.Duration;
import org.jspecify.annotations.Nullable;

/** What a {@link LeaseKeeper} asks of whoever drives it. Actions are carried out in order. */
public sealed interface Action {
  /**
   * Send this as a new request, retrying it unchanged for up to the timeout, and report back to
   * {@link LeaseKeeper#answered} or {@link LeaseKeeper#unanswered}.
   *
   * @param opening whether this is the first command, the only one to carry an idempotency key
   */
  record Send(Command command, long sentAtNanos, Duration timeout, boolean opening)
      implements Action {}

  /** The attempt is over: GRANTED, confirmed and ready to use, or REFUSED. */
  record Decided(Answer answer) implements Action {}

  /** The attempt is over without a decision. Its ticket is being released. */
  record Failed(FencelogException error) implements Action {}

  /** A renewal was confirmed, this long after it was first sent. */
  record Renewed(long roundTripNanos) implements Action {}

  /** Less than a quarter of the TTL is left. */
  record AtRisk() implements Action {}

  /** The work must stop. Once it has, call {@link LeaseKeeper#release}. */
  record Lost(LeaseLostException loss) implements Action {}

  /**
   * A call to {@link LeaseKeeper#release} has completed.
   *
   * @param error why the release was not confirmed, or the loss of the lease that its answer
   *     revealed
   */
  record Finished(@Nullable FencelogException error) implements Action {}
}
