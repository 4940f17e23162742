package io.fencelog.client.internal.lease;

import static io.fencelog.client.internal.lease.LeaseKeeper.NEVER;
import static io.fencelog.client.internal.lease.LeaseKeeper.nanos;
import static java.util.Objects.requireNonNullElse;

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
 * The client's state machine for a granted lease: it renews the lease until it is lost or released.
 *
 * <p>The holder must stop before the coordinator expires the lease, without a shared clock. So the
 * client counts its deadline from when it first sent the last confirmed command. The coordinator
 * counts from when that command was appended, which is later, so the holder always gives up first.
 */
final class RenewalLoop {
  /**
   * Work that is over within this time needs no confirmation, which would only delay its release.
   */
  private static final long CONFIRM_AFTER = nanos(50);

  private final List<String> resources;
  private final long token;
  private final Duration timeout;
  private final List<Action> out;
  private final long ttl;

  private final boolean renewing;
  private final boolean task;

  private LeaseState state = LeaseState.HELD;
  private @Nullable LeaseLostException loss;
  private long deadline;
  private long riskMargin;
  private long nextRenewalAt;
  private boolean capped;

  /** Whether the coordinator is known to have ended the whole lease. */
  private boolean ended;

  /** Whether a command of the holder's own may be ending the lease. */
  private boolean suspended;

  /**
   * The first loss that was reported meanwhile. It may be no more than that command's own effect.
   */
  private @Nullable LeaseLostException lossWhileSuspended;

  RenewalLoop(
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
    task = grant.getAttempt() != null;
    ttl = nanos(grant.getTtlMs());
    long remaining = nanos(grant.getRemainingMs());
    riskMargin = Math.min(ttl, remaining) / 4;
    capped = remaining < ttl;
    deadline = sentAt + remaining;
    nextRenewalAt = sentAt + ttl / 3;
  }

  /** A grant from the queue that is in use before its first renewal has confirmed it. */
  static RenewalLoop unconfirmed(
      List<String> resources,
      Outcome grant,
      long deadline,
      Duration timeout,
      List<Action> out,
      long now) {
    var renewalLoop = new RenewalLoop(resources, grant, now, true, timeout, out);
    renewalLoop.deadline = deadline;
    renewalLoop.riskMargin = Math.min(renewalLoop.riskMargin, (deadline - now) / 4);
    renewalLoop.nextRenewalAt = now + Math.min(CONFIRM_AFTER, (deadline - now) / 8);
    return renewalLoop;
  }

  LeaseState state() {
    return suspended && isLive() ? LeaseState.RELEASED : state;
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
    } else if (suspended) {
      return nextRenewalAt;
    }
    return Math.min(nextRenewalAt, state == LeaseState.HELD ? deadline - riskMargin : deadline);
  }

  void advance(long now) {
    if (!isLive()) {
      return;
    }
    if (now >= deadline && suspended) {
      // The awaited answer decides whether the lease was lost, or ended by its holder in time.
      nextRenewalAt = NEVER;
    } else if (now >= deadline) {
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
    if (state == LeaseState.HELD && !suspended && now >= deadline - riskMargin) {
      state = LeaseState.AT_RISK;
      out.add(new Action.AtRisk());
    }
    if (now >= nextRenewalAt) {
      nextRenewalAt = now + ttl / 3;
      // Past the deadline, a retry could only prolong a lease that its holder has given up.
      out.add(new Send(command(CommandKind.RENEW), now, atMost(deadline - now), false));
    }
  }

  void answered(Send send, Answer answer, long now) {
    if (!isLive() || !Long.valueOf(token).equals(send.command().getToken())) {
      return;
    }
    Outcome outcome = answer.outcome();
    if (outcome.getKind() == OutcomeKind.RENEWED
        && outcome.getRemainingMs() != null
        && now < deadline) {
      long remaining = nanos(outcome.getRemainingMs());
      capped |= remaining < ttl;
      deadline = Math.max(deadline, send.sentAtNanos() + remaining);
      riskMargin = Math.max(riskMargin, Math.min(ttl, remaining) / 4);
      if (now < deadline - riskMargin) {
        state = LeaseState.HELD;
      }
      out.add(new Action.Renewed(now - send.sentAtNanos()));
    } else if (answer.refused()
        && Refusals.exception(send.command(), outcome) instanceof LeaseLostException lost) {
      lose(lost);
    } else {
      unanswered(now);
    }
  }

  /**
   * Brings the next renewal forward after one has failed. A transport that fails fast, as HTTP
   * does, would otherwise get only two tries in each TTL.
   */
  void unanswered(long now) {
    nextRenewalAt = Math.min(nextRenewalAt, now + Math.min(ttl / 10, nanos(1000)));
  }

  void notice(Outcome notice) {
    if (notice.getKind() == OutcomeKind.ENDED
        && Long.valueOf(token).equals(notice.getToken())
        && resources.contains(notice.getResource())) {
      lose(Refusals.ended(notice));
    }
  }

  boolean suspend() {
    boolean held = isLive() && !suspended;
    suspended |= held;
    return held;
  }

  boolean isSuspended() {
    return suspended;
  }

  void resume(Command command, @Nullable Answer answer) {
    if (answer == null) {
      String why = "may have ended: its commit or release got no answer";
      giveUp(Refusals.lost(resources.get(0), token, Reason.OTHER, why));
    } else if (answer.refused()
        && Refusals.exception(command, answer.outcome()) instanceof LeaseLostException lost) {
      // A release that is refused for one member of a set has still released the others.
      lose(lost);
    }
    resume(answer != null && !answer.refused());
  }

  void resume(boolean released) {
    suspended = false;
    if (released) {
      // The coordinator took the token, so a deadline that passed meanwhile has cost nothing.
      state = LeaseState.RELEASED;
      loss = null;
      ended = true;
    } else if (lossWhileSuspended != null) {
      lose(lossWhileSuspended);
    }
  }

  void lose(LeaseLostException lost) {
    if (suspended) {
      lossWhileSuspended = requireNonNullElse(lossWhileSuspended, lost);
    } else if (isLive()) {
      // The other members of a set may still be held.
      ended = resources.size() == 1;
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

  void stopHolding() {
    if (loss == null) {
      state = LeaseState.RELEASED;
    }
  }

  /** Sends the RELEASE command and returns it, or returns null if the lease needs none. */
  @Nullable Send release(long now) {
    if (ended) {
      return null;
    }
    Command command = command(CommandKind.RELEASE);
    if (task && loss != null) {
      // Otherwise a task that hangs would fail as RELEASED, with no word of why.
      command.setReason(Commands.asReason(String.valueOf(loss.getMessage())));
    }
    var release = new Send(command, now, timeout, false);
    out.add(release);
    return release;
  }

  /**
   * Returns the loss if a refused RELEASE shows that the lease ended before the client's deadline,
   * or was revoked or transferred. Returns null otherwise, and also if the loss was already known
   * or the lease had merely been released.
   */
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
