package io.fencelog.client.internal.lease;

import static io.fencelog.client.internal.lease.LeaseKeeper.NEVER;
import static io.fencelog.client.internal.lease.LeaseKeeper.nanos;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.client.FencelogException;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.TicketLostException;
import io.fencelog.client.internal.lease.Action.Send;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The client's state machine for acquiring a lease: it sends the acquire, waits, and confirms the
 * grant. This class decides what to send and what an answer means, {@link WaitSchedule} decides
 * when to send, and {@link PendingGrant} gathers the result. After the grant, {@link RenewalLoop}
 * takes over.
 */
final class Acquisition {
  private static final long RETRY_PAUSE = nanos(1000);

  /**
   * How long to retry a release that no caller waits for. It outlasts the time for which a Kafka
   * producer may still deliver the ACQUIRE that the release withdraws.
   */
  private static final Duration LINGER = Duration.ofMinutes(3);

  private final Command opening;
  private final Duration timeout;
  private final List<Action> out;
  private final WaitSchedule wait;
  private final long giveUpAt;

  private PendingGrant grant;
  private @Nullable String ticket;
  private @Nullable FencelogException lastError;
  private boolean queued;
  private boolean repeat;
  private boolean over;
  private boolean mayRejoin = true;
  private int rejoins;
  private long nextSendAt = NEVER;

  Acquisition(Command opening, Duration timeout, List<Action> out, long now) {
    this.opening = opening;
    this.timeout = timeout;
    this.out = out;
    ticket = opening.getTicket();
    grant = new PendingGrant(opening);
    wait = new WaitSchedule(opening, now);
    giveUpAt = wait.endsAt + timeout.toNanos();
    // Over HTTP the answer to an ACQUIRE comes only when the wait is over.
    Command first = wait.queues ? opening : acquire(now);
    out.add(new Send(first, now, Duration.ofNanos(giveUpAt - now), true));
  }

  List<String> resources() {
    return grant.resources();
  }

  @Nullable String ticket() {
    return ticket;
  }

  boolean isForTask() {
    return opening.getQueue() != null;
  }

  /** Whether a notice about this resource may be for this attempt. */
  boolean concerns(String resource) {
    return isForTask()
        ? resource.startsWith(opening.getQueue() + '/')
        : resources().contains(resource);
  }

  /** Ends the attempt if the waiter loses its place, instead of queueing under another ticket. */
  void keepTicket() {
    mayRejoin = false;
  }

  boolean isOver() {
    return over;
  }

  long wakeAt() {
    return over ? NEVER : Math.min(nextSendAt, giveUpAt);
  }

  void advance(long now) {
    if (over) {
      return;
    }
    if (now >= giveUpAt) {
      String message =
          "no timely answer about "
              + Refusals.subject(opening)
              + "; check that Kafka and a coordinator are running";
      fail(new UnavailableException(message, lastError), now);
    } else if (now >= nextSendAt) {
      send(now);
    }
  }

  /** Handles an answer. Returns the grant if it is now confirmed and ready for the caller. */
  @Nullable Outcome answered(Send send, Answer answer, long now) {
    if (over || isOutdated(send)) {
      return null;
    }
    repeat |= send.opening() && answer.repeat();
    switch (answer.outcome().getKind()) {
      case GRANTED, RENEWED -> {
        return granted(send, answer, now);
      }
      case QUEUED -> queued(send, answer, now);
      case REFUSED -> refused(send, answer, now);
      default -> fail(new FencelogException("unexpected outcome " + answer.outcome()), now);
    }
    return null;
  }

  void unanswered(Send send, FencelogException error, long now) {
    if (over || isOutdated(send)) {
      return;
    }
    lastError = error;
    if (error instanceof TicketLostException) {
      // The server in between makes new tickets with '+', and may have spent those.
      rejoin(now, '~');
    } else if (error instanceof UnavailableException
        && (!wait.isOver(now) || queued || !send.opening())) {
      nextSendAt = Math.min(nextSendAt, now + RETRY_PAUSE);
    } else {
      fail(error, now);
    }
  }

  /**
   * Takes up an offer at once, if enough of it is certain to be left, and leaves the confirmation
   * to the returned renewal loop. That saves a round trip in each hand-off. Otherwise it returns
   * null, and {@link #notice} has the offer confirmed first. A deduplicated first reply rules it
   * out, since the waiter's last sign of life may then be of any age.
   */
  @Nullable RenewalLoop takeUp(Outcome notice, long now) {
    if (over
        || !queued
        || repeat
        || grant.token() != null
        || notice.getKind() != OutcomeKind.OFFERED
        || notice.getTtlMs() == null
        || !notice.getTicket().equals(ticket)) {
      return null;
    }
    long deadline = wait.safeUntil(notice);
    if (!wait.isEarlyFor(deadline, now)) {
      return null;
    }
    grant.learn(notice);
    return RenewalLoop.unconfirmed(
        resources(), decide(notice, notice.getToken()), deadline, timeout, out, now);
  }

  void notice(Outcome notice, long now) {
    if (over || ticket == null || !ticket.equals(notice.getTicket())) {
      return;
    }
    if (notice.getKind() == OutcomeKind.OFFERED) {
      queued = true;
      send(now);
    } else if (notice.getKind() == OutcomeKind.LAPSED) {
      if (wait.isOver(now) || !mayRejoin) {
        refuse(Answer.held(opening, notice), now);
      } else {
        rejoin(now, '+');
      }
    }
  }

  /**
   * Stops the attempt and releases its ticket. Returns the RELEASE, or null if there is no ticket.
   */
  @Nullable Send withdraw(long now, Duration patience) {
    over = true;
    return releaseTicket(now, patience);
  }

  private @Nullable Send releaseTicket(long now, Duration patience) {
    if (ticket == null) {
      return null;
    }
    var release = new Send(byTicket(CommandKind.RELEASE), now, patience, false);
    out.add(release);
    return release;
  }

  private Command byTicket(CommandKind kind) {
    var command = new Command();
    command.setKind(kind);
    command.setResource(opening.getResource());
    command.setResources(opening.getResources());
    command.setQueue(opening.getQueue());
    command.setTicket(ticket);
    return command;
  }

  private @Nullable Outcome granted(Send send, Answer answer, long now) {
    Outcome outcome = answer.outcome();
    String missing = grant.missingFrom(outcome);
    if (missing != null) {
      fail(new FencelogException(Refusals.incompleteGrant(missing)), now);
      return null;
    }
    grant.learn(outcome);
    long remaining = nanos(outcome.getRemainingMs());
    if (remaining == 0) {
      Answer ended = Answer.refusal(Code.LEASE_ENDED, null);
      ended.outcome().setCause(Cause.MAX_HOLD);
      withdraw(now, LINGER);
      out.add(new Action.Decided(grant.namingTheChoice(ended)));
      return null;
    }
    // With the caller's idempotency key, a deduplicated reply may belong to a request sent long
    // before this one. Its remaining time cannot be trusted, so a renewal must confirm it.
    boolean ofUnknownAge = send.opening() && answer.repeat();
    if (ofUnknownAge || now - send.sentAtNanos() > remaining / 2) {
      send(now);
      return null;
    }
    return decide(outcome, answer.position());
  }

  private Outcome decide(Outcome outcome, long position) {
    over = true;
    Outcome whole = grant.complete(outcome, ticket);
    out.add(new Action.Decided(new Answer(whole, position, repeat)));
    return whole;
  }

  private void queued(Send send, Answer answer, long now) {
    wait.wasAliveAt(send.sentAtNanos());
    if (wait.isOverdue(send.sentAtNanos())) {
      // An outage delayed the ACQUIRE or stopped the log's clock. The caller's wait is over.
      withdraw(now, LINGER);
      out.add(new Action.Decided(Answer.refusal(Code.HELD, null)));
    } else if (!queued) {
      queued = true;
      // A deduplicated reply may be out of date, and the notices may be going to the client that
      // sent the original request, so ask for the current state at once.
      nextSendAt = answer.repeat() ? now : wait.nextSignOfLifeAt(send.sentAtNanos());
    }
  }

  private void refused(Send send, Answer answer, long now) {
    boolean notYet = answer.refused(Code.HELD) || answer.refused(Code.NOT_FOUND);
    boolean missedItsTurn = answer.outcome().getCause() == Cause.UNCONFIRMED;
    boolean lostItsPlace = ticket != null && (missedItsTurn || answer.refused(Code.UNKNOWN_TICKET));
    if (notYet && wait.polls && !queued && !wait.isOver(now)) {
      nextSendAt = wait.nextPollAt(now);
    } else if (!lostItsPlace) {
      refuse(answer, now);
    } else if (mayRejoin
        && !wait.isOver(now)
        && (missedItsTurn || wait.wasSilent(send.sentAtNanos(), now))) {
      rejoin(now, '+');
    } else {
      // Either the wait is over, or the waiter left the queue although its keep-alives were on
      // time, which means that its owner withdrew it. Neither case calls for queueing again.
      refuse(Answer.refusal(Code.HELD, null), now);
    }
  }

  private void refuse(Answer answer, long now) {
    over = true;
    boolean ended = answer.refused(Code.LEASE_ENDED) || answer.refused(Code.STALE_TOKEN);
    if (lastError != null || (ended && opening.getKind() == CommandKind.ACQUIRE_ALL)) {
      // Release the ticket, because an unanswered acquire may still reach the log, and because the
      // other members of a set stay held when one has ended.
      releaseTicket(now, LINGER);
    }
    out.add(new Action.Decided(ended ? grant.namingTheChoice(answer) : answer));
  }

  private void fail(FencelogException error, long now) {
    withdraw(now, LINGER);
    out.add(new Action.Failed(error));
  }

  /**
   * Queues again after a pause has cost the waiter its place. It uses a new ticket, so that late
   * answers about the old one are ignored.
   */
  private void rejoin(long now, char separator) {
    if (lastError != null) {
      releaseTicket(now, LINGER);
    }
    ticket = opening.getTicket() + separator + ++rejoins;
    grant = new PendingGrant(opening);
    queued = false;
    wait.wasAliveAt(now);
    send(now);
  }

  private void send(long now) {
    Long token = grant.token();
    if (ticket == null) {
      renew(opening, now);
    } else if (token != null) {
      renew(Commands.byToken(CommandKind.RENEW, resources(), token), now);
    } else if (queued) {
      renew(byTicket(CommandKind.RENEW), now);
    } else {
      out.add(new Send(acquire(now), now, Duration.ofNanos(Math.max(0, giveUpAt - now)), false));
      nextSendAt = NEVER;
    }
  }

  private Command acquire(long now) {
    Command acquire = Commands.copy(opening);
    acquire.setTicket(ticket);
    acquire.setWaitMs(wait.queueMs(now));
    return acquire;
  }

  private void renew(Command command, long now) {
    out.add(new Send(command, now, timeout, false));
    nextSendAt = wait.nextSignOfLifeAt(now);
  }

  private boolean isOutdated(Send send) {
    Command command = send.command();
    return command.getKind() == CommandKind.RELEASE
        || (command.getTicket() != null && !command.getTicket().equals(ticket))
        || (command.getToken() != null && !command.getToken().equals(grant.token()));
  }
}
