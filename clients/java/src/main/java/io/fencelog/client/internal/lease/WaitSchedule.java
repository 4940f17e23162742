package io.fencelog.client.internal.lease;

import static io.fencelog.client.internal.lease.LeaseKeeper.NEVER;
import static io.fencelog.client.internal.lease.LeaseKeeper.nanos;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Commands;
import io.fencelog.schemas.Protocol;
import java.util.Objects;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/**
 * The timing of one attempt's wait. An acquire of a named resource, a set or a task waits in a
 * queue and sends keep-alives. A pool and a hand-over have no queue, so they poll.
 *
 * <p>A set does both. Rule version 1 has no queue for it, so there the transport leaves its wait
 * out (see {@link Commands#forVersion}) and it is refused as HELD. It then polls, and each poll
 * asks to queue, so it joins the queue if the log is switched to version 2 meanwhile.
 */
final class WaitSchedule {
  private static final long KEEP_ALIVE = nanos(Protocol.WAITER_LIFE_MS / 3);
  private static final long SHORTEST_PAUSE = nanos(10);
  private static final long LONGEST_PAUSE = nanos(2000);

  /** How long after the wait is over to ask, in case the LAPSED notice was lost. */
  private static final long NOTICE_ALLOWANCE = nanos(250);

  /** The most that a jump of the broker's clock can take from a lease. */
  private static final long CLOCK_JUMP_MS = 3_000;

  /** Whether the acquire asks for a place in a queue. */
  final boolean queues;

  /** Whether it asks again when it is refused without having queued. */
  final boolean polls;

  final long endsAt;
  private final long startedAt;

  /**
   * Jitter for the polls, so that competing clients do not poll in step. It is seeded by the
   * ticket, so that a simulation stays deterministic.
   */
  private final SplittableRandom jitter;

  private long aliveAt;

  WaitSchedule(Command opening, long now) {
    polls = opening.getResource() == null && opening.getQueue() == null;
    queues = !polls || opening.getKind() == CommandKind.ACQUIRE_ALL;
    endsAt = now + nanos(requireNonNullElse(opening.getWaitMs(), 0L));
    startedAt = now;
    aliveAt = now;
    jitter = new SplittableRandom(Objects.hashCode(opening.getTicket()));
  }

  boolean isOver(long now) {
    return now >= endsAt;
  }

  /** Whether, at this time, the wait is over and its LAPSED notice should have arrived too. */
  boolean isOverdue(long time) {
    return time >= endsAt + NOTICE_ALLOWANCE;
  }

  /**
   * The pause is up to a quarter of the time waited so far, so a short wait ends promptly and a
   * long one costs the log little.
   */
  long nextPollAt(long now) {
    long pause = Math.max(SHORTEST_PAUSE, Math.min((now - startedAt) / 4, LONGEST_PAUSE));
    return Math.min(now + jitter.nextLong(pause / 2, pause), endsAt);
  }

  /** How long an ACQUIRE that is sent now may queue, if at all. */
  @Nullable Long queueMs(long now) {
    return !queues || isOver(now) ? null : NANOSECONDS.toMillis(endsAt - now) + 1;
  }

  long nextSignOfLifeAt(long lastSentAt) {
    long lastWord = isOverdue(lastSentAt) ? NEVER : endsAt + NOTICE_ALLOWANCE;
    return Math.min(lastSentAt + KEEP_ALIVE, lastWord);
  }

  void wasAliveAt(long time) {
    aliveAt = Math.max(aliveAt, time);
  }

  /**
   * Until when a grant from the queue certainly lasts, even if it is never confirmed. The rules
   * keep it for a waiter's life after the last sign of life, which was sent before they saw it. It
   * has no grace until it is confirmed, so that margin comes off here.
   *
   * @param offer a notice that has the grant's terms
   */
  long safeUntil(Outcome offer) {
    long unconfirmedMs = Protocol.WAITER_LIFE_MS - Math.max(offer.getGraceMs(), CLOCK_JUMP_MS);
    return aliveAt + nanos(Math.min(offer.getRemainingMs(), unconfirmedMs));
  }

  /** Whether at least half of the time from the last sign of life to a deadline is still left. */
  boolean isEarlyFor(long deadline, long now) {
    return now - aliveAt < deadline - now;
  }

  /** Whether a keep-alive was sent or answered so late that the waiter may have lapsed first. */
  boolean wasSilent(long sentAt, long answeredAt) {
    return sentAt - aliveAt > 2 * KEEP_ALIVE || answeredAt - aliveAt > 3 * KEEP_ALIVE;
  }
}
