package io.fencelog.client.internal.lease;

import static io.fencelog.client.internal.lease.LeaseKeeper.NEVER;
import static io.fencelog.client.internal.lease.LeaseKeeper.nanos;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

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
import io.fencelog.client.internal.lease.Action.Send;
import io.fencelog.schemas.Protocol;
import java.time.Duration;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** The first half of a lease's life: asking, waiting in the queue and confirming the grant. */
final class Acquisition {
  private static final long KEEP_ALIVE = nanos(Protocol.WAITER_LIFE_MS / 3);
  private static final long RETRY_PAUSE = nanos(1000);

  /** How long after the wait is over to ask, in case the LAPSED notice was lost. */
  private static final long NOTICE_ALLOWANCE = nanos(250);

  /** How long to try a release that nobody waits for: past when a producer drops its ACQUIRE. */
  private static final Duration LINGER = Duration.ofMinutes(3);

  private final Command opening;
  private final Duration timeout;
  private final List<Action> out;
  private final long waitEndsAt;
  private final long giveUpAt;

  /** Null if the waiting is done in a queue. */
  private final @Nullable Polling polling;

  /** What the lease covers. Where the rules choose, none until they have. */
  private List<String> resources;

  private @Nullable String ticket;
  private @Nullable Long token;
  private @Nullable String holder;
  private @Nullable FencelogException lastError;
  private boolean queued;
  private boolean repeat;
  private boolean over;
  private int rejoins;
  private long aliveAt;
  private long nextSendAt = NEVER;

  Acquisition(Command opening, Duration timeout, List<Action> out, long now) {
    this.opening = opening;
    this.timeout = timeout;
    this.out = out;
    ticket = opening.getTicket();
    token = opening.getToken();
    holder = opening.getHolder();
    aliveAt = now;
    waitEndsAt = now + nanos(requireNonNullElse(opening.getWaitMs(), 0L));
    giveUpAt = waitEndsAt + timeout.toNanos();
    polling = Polling.isNeededFor(opening) ? new Polling(opening.getTicket(), now) : null;
    resources =
        opening.getKind() == CommandKind.ACQUIRE_ANY ? List.of() : Commands.resources(opening);
    // Over HTTP the answer to an ACQUIRE comes only when the wait is over.
    Command first = polling == null ? opening : acquire(null);
    out.add(new Send(first, now, Duration.ofNanos(giveUpAt - now), true));
  }

  List<String> resources() {
    return resources;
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

  /** Returns the grant if this answer makes one that can be handed over. */
  @Nullable Outcome answered(Send send, Answer answer, long now) {
    if (over || isOutdated(send)) {
      return null;
    }
    repeat |= send.opening() && answer.repeat();
    switch (answer.outcome().getKind()) {
      case GRANTED, RENEWED -> {
        return granted(send, answer, now);
      }
      case QUEUED -> {
        aliveAt = Math.max(aliveAt, send.sentAtNanos());
        if (send.sentAtNanos() >= waitEndsAt + NOTICE_ALLOWANCE) {
          // An outage delayed the ACQUIRE or stopped the log's clock. The caller's wait is over.
          withdraw(now, LINGER);
          out.add(new Action.Decided(Answer.refusal(Code.HELD, null)));
        } else if (!queued) {
          queued = true;
          // A repeat may be old news, and the notices may be going to whoever asked first.
          nextSendAt = answer.repeat() ? now : keepAliveAfter(send.sentAtNanos());
        }
      }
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
    if (error instanceof UnavailableException && (now < waitEndsAt || queued || !send.opening())) {
      nextSendAt = Math.min(nextSendAt, now + RETRY_PAUSE);
    } else {
      fail(error, now);
    }
  }

  void notice(Outcome notice, long now) {
    if (over || ticket == null || !ticket.equals(notice.getTicket())) {
      return;
    }
    if (notice.getKind() == OutcomeKind.OFFERED) {
      queued = true;
      send(now);
    } else if (notice.getKind() == OutcomeKind.LAPSED) {
      if (now < waitEndsAt) {
        rejoin(now);
      } else {
        busy(notice, now);
      }
    }
  }

  /** Stops, and returns the RELEASE that it sent, if there is a ticket to release. */
  @Nullable Send withdraw(long now, Duration patience) {
    over = true;
    if (ticket == null) {
      return null;
    }
    var command = new Command();
    command.setKind(CommandKind.RELEASE);
    command.setResource(opening.getResource());
    command.setResources(opening.getResources());
    command.setTicket(ticket);
    var release = new Send(command, now, patience, false);
    out.add(release);
    return release;
  }

  private @Nullable Outcome granted(Send send, Answer answer, long now) {
    Outcome outcome = answer.outcome();
    token = outcome.getToken() == null ? token : outcome.getToken();
    holder = outcome.getHolder() == null ? holder : outcome.getHolder();
    resources = resources.isEmpty() ? List.of(outcome.getResource()) : resources;
    long remaining = nanos(outcome.getRemainingMs());
    if (remaining == 0) {
      Answer ended = Answer.refusal(Code.LEASE_ENDED, null);
      ended.outcome().setCause(Cause.MAX_HOLD);
      withdraw(now, LINGER);
      out.add(new Action.Decided(ended));
      return null;
    }
    // Under a caller's key, a repeat may answer a request sent long before this one.
    boolean ofUnknownAge = send.opening() && answer.repeat();
    if (ofUnknownAge || now - send.sentAtNanos() > remaining / 2) {
      send(now);
      return null;
    }
    over = true;
    var grant = new Outcome();
    grant.setKind(OutcomeKind.GRANTED);
    grant.setResource(resources.size() == 1 ? resources.get(0) : null);
    grant.setToken(token);
    grant.setHolder(holder);
    grant.setRemainingMs(outcome.getRemainingMs());
    grant.setTtlMs(requireNonNullElse(outcome.getTtlMs(), outcome.getRemainingMs()));
    grant.setGraceMs(outcome.getGraceMs());
    out.add(new Action.Decided(new Answer(grant, answer.position(), repeat)));
    return grant;
  }

  private void refused(Send send, Answer answer, long now) {
    boolean missedItsTurn = answer.outcome().getCause() == Cause.UNCONFIRMED;
    if (polling != null && now < waitEndsAt && Polling.isWorthRepeating(answer)) {
      nextSendAt = Math.min(polling.nextAt(now), waitEndsAt);
    } else if (ticket != null && (missedItsTurn || answer.refused(Code.UNKNOWN_TICKET))) {
      // A waiter that vanished while giving signs of life was withdrawn by its owner.
      boolean wasSilent =
          send.sentAtNanos() - aliveAt > 2 * KEEP_ALIVE || now - aliveAt > 3 * KEEP_ALIVE;
      if (now < waitEndsAt && (missedItsTurn || wasSilent)) {
        rejoin(now);
      } else {
        busy(new Outcome(), now);
      }
    } else {
      refuse(answer, now);
    }
  }

  private void busy(Outcome blocker, long now) {
    Answer held = Answer.refusal(Code.HELD, null);
    held.outcome().setHolder(blocker.getHolder());
    held.outcome().setRemainingMs(blocker.getRemainingMs());
    refuse(held, now);
  }

  private void refuse(Answer answer, long now) {
    over = true;
    boolean brokenSet =
        opening.getKind() == CommandKind.ACQUIRE_ALL
            && (answer.refused(Code.LEASE_ENDED) || answer.refused(Code.STALE_TOKEN));
    if (lastError != null || brokenSet) {
      // An acquire that went unanswered may yet arrive, and the rest of a set is still held.
      withdraw(now, LINGER);
    }
    out.add(new Action.Decided(answer));
  }

  private void fail(FencelogException error, long now) {
    withdraw(now, LINGER);
    out.add(new Action.Failed(error));
  }

  /** Queues again after a pause cost the waiter its place. A new ticket disowns old answers. */
  private void rejoin(long now) {
    if (lastError != null) {
      withdraw(now, LINGER);
      over = false;
    }
    ticket = opening.getTicket() + "+" + ++rejoins;
    token = null;
    queued = false;
    aliveAt = now;
    send(now);
  }

  private void send(long now) {
    if (ticket == null) {
      renew(opening, now);
    } else if (token != null) {
      renew(Commands.byToken(CommandKind.RENEW, resources, token), now);
    } else if (queued) {
      renew(Commands.byTicket(CommandKind.RENEW, opening.getResource(), ticket), now);
    } else {
      boolean queues = polling == null && now < waitEndsAt;
      Command acquire = acquire(queues ? NANOSECONDS.toMillis(waitEndsAt - now) + 1 : null);
      out.add(new Send(acquire, now, Duration.ofNanos(Math.max(0, giveUpAt - now)), false));
      nextSendAt = NEVER;
    }
  }

  private Command acquire(@Nullable Long waitMs) {
    Command acquire = Commands.copy(opening);
    acquire.setTicket(ticket);
    acquire.setWaitMs(waitMs);
    return acquire;
  }

  private void renew(Command command, long now) {
    out.add(new Send(command, now, timeout, false));
    nextSendAt = keepAliveAfter(now);
  }

  private long keepAliveAfter(long sentAt) {
    long lastWord = waitEndsAt + NOTICE_ALLOWANCE;
    return Math.min(sentAt + KEEP_ALIVE, sentAt < lastWord ? lastWord : NEVER);
  }

  private boolean isOutdated(Send send) {
    Command command = send.command();
    return command.getKind() == CommandKind.RELEASE
        || (command.getTicket() != null && !command.getTicket().equals(ticket))
        || (command.getToken() != null && !command.getToken().equals(token));
  }
}
