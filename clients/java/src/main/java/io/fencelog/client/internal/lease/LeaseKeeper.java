package io.fencelog.client.internal.lease;

import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.client.FencelogException;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseState;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.lease.Action.Send;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * The life of one lease as its client sees it: acquire, wait, confirm, renew, at risk, lost,
 * release. It has no I/O, thread, clock or randomness, and is not thread-safe.
 *
 * <p>A driver reports each thing that happens with the time, carries out the {@link Action}s that
 * come back, and calls {@link #advance} at {@link #wakeAt}. Times are nanoseconds on a monotonic
 * clock that starts near zero. {@link Keepers} is the real driver; a simulator can be another.
 */
public final class LeaseKeeper {
  /** The {@link #wakeAt} of a keeper that has nothing left to do by itself. */
  public static final long NEVER = Long.MAX_VALUE;

  private final List<Action> out = new ArrayList<>();
  private final Duration timeout;
  private final boolean renewing;
  private final Acquisition acquisition;
  private @Nullable RenewalLoop renewalLoop;
  private @Nullable Send release;
  private boolean releasing;

  /**
   * Begins an attempt. The first call to {@link #advance} returns its opening command.
   *
   * @param opening an acquire of any kind with its ticket and any wait, or a RENEW by token to
   *     adopt an existing lease
   * @param timeout how long to try for an answer, on top of any wait
   * @param renewing false to hand the grant over to someone else, who renews it
   */
  public LeaseKeeper(Command opening, Duration timeout, boolean renewing, long now) {
    this.timeout = timeout;
    this.renewing = renewing;
    this.acquisition = new Acquisition(opening, timeout, out, now);
  }

  /** For a caller that answers for its ticket itself: a lost place is then refused as HELD. */
  void keepTicket() {
    acquisition.keepTicket();
  }

  /** What the lease covers. If the rules are to choose the resource, none until they have. */
  public List<String> resources() {
    return acquisition.resources();
  }

  /** The ticket by which notices find this attempt, or null once it has its grant. */
  @Nullable String waitingTicket() {
    return renewalLoop == null ? acquisition.ticket() : null;
  }

  /** When {@link #advance} is next due. */
  public long wakeAt() {
    return renewalLoop == null ? acquisition.wakeAt() : renewalLoop.wakeAt();
  }

  /** The state as of the last call, or null if no grant has been handed over. */
  public @Nullable LeaseState state() {
    return renewalLoop == null ? null : renewalLoop.state();
  }

  /** Why the lease was lost, if it was. */
  public @Nullable LeaseLostException loss() {
    return renewalLoop == null ? null : renewalLoop.loss();
  }

  /** The time until the client's own deadline, or 0 unless the lease is being held. */
  public long remainingNanos(long now) {
    return renewalLoop == null
            || !renewalLoop.isLive()
            || renewalLoop.state() == LeaseState.RELEASED
        ? 0
        : Math.max(0, renewalLoop.deadline() - now);
  }

  /** Time has passed. It is harmless to call this early. */
  public List<Action> advance(long now) {
    if (renewalLoop != null) {
      renewalLoop.advance(now);
    } else {
      acquisition.advance(now);
    }
    if (out.isEmpty()) {
      return List.of();
    }
    List<Action> actions = List.copyOf(out);
    out.clear();
    return actions;
  }

  /** A command was answered. */
  public List<Action> answered(Send send, Answer answer, long now) {
    if (send.equals(release)) {
      release = null;
      out.add(
          new Action.Finished(
              renewalLoop == null ? null : renewalLoop.lossShownBy(send, answer, now)));
    } else if (renewalLoop != null) {
      // Check the deadline first: a late answer must not revive a lease whose deadline has passed.
      renewalLoop.advance(now);
      renewalLoop.answered(send, answer, now);
    } else {
      Outcome grant = acquisition.answered(send, answer, now);
      if (grant != null) {
        renewalLoop =
            new RenewalLoop(resources(), grant, send.sentAtNanos(), renewing, timeout, out);
      }
    }
    return advance(now);
  }

  /** The transport gave up on a command. */
  public List<Action> unanswered(Send send, FencelogException error, long now) {
    if (send.equals(release)) {
      release = null;
      out.add(new Action.Finished(error));
    } else if (renewalLoop != null) {
      renewalLoop.unanswered(now);
    } else {
      acquisition.unanswered(send, error, now);
    }
    return advance(now);
  }

  /** A notice came. One that is about another lease or ticket, or is a duplicate, does no harm. */
  public List<Action> notice(Outcome notice, long now) {
    if (notice.getResource() != null && acquisition.concerns(notice.getResource())) {
      if (renewalLoop != null) {
        renewalLoop.notice(notice);
      } else {
        renewalLoop = renewing ? acquisition.takeUp(notice, now) : null;
        acquisition.notice(notice, now);
      }
    }
    return advance(now);
  }

  /** The coordinator refused the token in some other command, such as a write. */
  public List<Action> lose(LeaseLostException loss, long now) {
    if (renewalLoop != null) {
      renewalLoop.lose(loss);
    }
    return advance(now);
  }

  /**
   * Marks the lease as lost on the client's side. It may still be live in the log, so it still
   * needs a release.
   */
  public List<Action> giveUp(LeaseLostException loss, long now) {
    if (renewalLoop != null) {
      renewalLoop.giveUp(loss);
    }
    return advance(now);
  }

  /**
   * The work has stopped, or the caller no longer wants the lease: releases the lease or the
   * ticket. Exactly one {@link Action.Finished} follows, however often this is called.
   */
  public List<Action> release(long now) {
    if (!releasing) {
      releasing = true;
      if (renewalLoop != null) {
        renewalLoop.advance(now);
        renewalLoop.stopHolding();
      }
      // A release that overtook the holder's commit would undo it, so it waits for that answer.
      if (renewalLoop == null || !renewalLoop.isSuspended()) {
        sendRelease(now);
      }
    }
    return advance(now);
  }

  private void sendRelease(long now) {
    if (renewalLoop != null) {
      release = renewalLoop.release(now);
    } else if (!acquisition.isOver()) {
      release = acquisition.withdraw(now, timeout);
      out.add(new Action.Failed(new FencelogException("the attempt to acquire was cancelled")));
    }
    if (release == null) {
      out.add(new Action.Finished(null));
    }
  }

  /**
   * As {@link #release}, for a grant that has not been used. A task is then given back by its
   * ticket, so that its attempt does not count.
   */
  public List<Action> withdraw(long now) {
    if (releasing || renewalLoop == null || !acquisition.isForTask()) {
      return release(now);
    }
    releasing = true;
    renewalLoop.resume(true);
    release = acquisition.withdraw(now, timeout);
    return advance(now);
  }

  /**
   * The caller is about to send a command of its own that ends the lease unless it is refused, such
   * as a commit. Until {@link #resume}, the lease is still renewed but counts as released. Returns
   * false, and does nothing, unless the lease is being held.
   */
  public boolean suspend() {
    return renewalLoop != null && renewalLoop.suspend();
  }

  /**
   * That command has its answer, or null if none came. If it ended the lease, {@link #release}
   * sends nothing.
   */
  public List<Action> resume(Command command, @Nullable Answer answer, long now) {
    if (renewalLoop != null && renewalLoop.isSuspended()) {
      renewalLoop.resume(command, answer);
      if (releasing) {
        sendRelease(now);
      }
    }
    return advance(now);
  }

  static long nanos(long millis) {
    return TimeUnit.MILLISECONDS.toNanos(
        Math.max(0, Math.min(millis, Commands.LONGEST.toMillis())));
  }
}
