package io.fencelog.client.internal.lease;

import static io.fencelog.client.internal.lease.LeaseKeeper.NEVER;
import static io.fencelog.client.internal.lease.LeaseKeeper.nanos;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseLostException.Reason;
import io.fencelog.client.LeaseState;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.lease.Action.Send;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The second half of a lease's life: renewing it until it is lost or released.
 *
 * <p>The deadline counts from when a confirmed command was first sent. The coordinator counts from
 * when it was appended, which is later, so the holder always gives up first.
 */
final class Tenure {
  private final List<String> resources;
  private final long token;
  private final Duration timeout;
  private final List<Action> out;
  private final long ttl;
  private final long riskMargin;
  private final boolean renewing;

  private LeaseState state = LeaseState.HELD;
  private @Nullable LeaseLostException loss;
  private long deadline;
  private long nextRenewalAt;
  private boolean capped;

  /** Whether the coordinator itself reported the loss. */
  private boolean ended;

  Tenure(
      List<String> resources,
      Outcome grant,
      long sentAt,
      boolean renewing,
      Duration timeout,
      List<Action> out) {
    this.resources = resources;
    this.renewing = renewing;
    this.timeout = timeout;
    this.out = out;
    token = grant.getToken();
    ttl = nanos(grant.getTtlMs());
    long remaining = nanos(grant.getRemainingMs());
    riskMargin = Math.min(ttl, remaining) / 4;
    capped = remaining < ttl;
    deadline = sentAt + remaining;
    nextRenewalAt = sentAt + ttl / 3;
  }

  LeaseState state() {
    return state;
  }

  @Nullable LeaseLostException loss() {
    return loss;
  }

  long deadline() {
    return deadline;
  }

  boolean isLive() {
    return renewing && (state == LeaseState.HELD || state == LeaseState.AT_RISK);
  }

  long wakeAt() {
    if (!isLive()) {
      return NEVER;
    }
    return Math.min(nextRenewalAt, state == LeaseState.HELD ? deadline - riskMargin : deadline);
  }

  void advance(long now) {
    if (!isLive()) {
      return;
    }
    if (now >= deadline) {
      String resource = resources.get(0);
      giveUp(
          capped
              ? Refusals.lost(resource, token, Reason.MAX_HOLD, "reached its maximum hold")
              : Refusals.lost(
                  resource,
                  token,
                  Reason.NOT_RENEWED,
                  "was not renewed in time: this process was paused, or no coordinator answered"));
      return;
    }
    if (state == LeaseState.HELD && now >= deadline - riskMargin) {
      state = LeaseState.AT_RISK;
      out.add(new Action.AtRisk());
    }
    if (now >= nextRenewalAt) {
      nextRenewalAt = now + ttl / 3;
      // A renewal that outlived a whole TTL could only prolong a lease that its holder gave up.
      out.add(new Send(command(CommandKind.RENEW), now, atMost(ttl), false));
    }
  }

  void answered(Send send, Answer answer, long now) {
    if (!isLive() || !Long.valueOf(token).equals(send.command().getToken())) {
      return;
    }
    Outcome outcome = answer.outcome();
    if (outcome.getKind() == OutcomeKind.RENEWED && outcome.getRemainingMs() == null) {
      unanswered(now);
    } else if (outcome.getKind() == OutcomeKind.RENEWED) {
      long remaining = nanos(outcome.getRemainingMs());
      capped |= remaining < ttl;
      deadline = Math.max(deadline, send.sentAtNanos() + remaining);
      if (now < deadline - riskMargin) {
        state = LeaseState.HELD;
      }
      out.add(new Action.Renewed(now - send.sentAtNanos()));
    } else if (answer.refused()
        && Refusals.exception(send.command(), outcome) instanceof LeaseLostException lost) {
      lose(lost);
    }
  }

  /** A transport that fails fast, as HTTP does, would otherwise get only two tries a TTL. */
  void unanswered(long now) {
    nextRenewalAt = Math.min(nextRenewalAt, now + Math.min(ttl / 10, nanos(1000)));
  }

  void notice(Outcome notice) {
    if (notice.getKind() == OutcomeKind.ENDED && Long.valueOf(token).equals(notice.getToken())) {
      lose(Refusals.ended(notice));
    }
  }

  void lose(LeaseLostException lost) {
    if (isLive()) {
      ended = true;
      giveUp(lost);
    }
  }

  void giveUp(LeaseLostException lost) {
    if (isLive()) {
      state = LeaseState.LOST;
      loss = lost;
      out.add(new Action.Lost(lost));
    }
  }

  /**
   * Returns the RELEASE that it sent, unless the coordinator has already ended all of the lease.
   */
  @Nullable Send release(long now) {
    if (loss == null) {
      state = LeaseState.RELEASED;
    } else if (ended && resources.size() == 1) {
      return null;
    }
    var release = new Send(command(CommandKind.RELEASE), now, timeout, false);
    out.add(release);
    return release;
  }

  /** The loss that a refused RELEASE brings to light: an end that came before the deadline. */
  @Nullable LeaseLostException lossShownBy(Send release, Answer answer, long now) {
    return loss == null
            && answer.refused()
            && Refusals.exception(release.command(), answer.outcome())
                instanceof LeaseLostException lost
            && (now < deadline
                || lost.reason() == Reason.REVOKED
                || lost.reason() == Reason.TRANSFERRED)
            && lost.reason() != Reason.RELEASED
        ? lost
        : null;
  }

  private Command command(CommandKind kind) {
    return Commands.byToken(kind, resources, token);
  }

  private Duration atMost(long nanos) {
    return Duration.ofNanos(Math.min(nanos, timeout.toNanos()));
  }
}
