package io.fencelog.client.internal.lease;

import static io.fencelog.client.internal.lease.LeaseKeeper.nanos;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.client.internal.Answer;
import java.util.SplittableRandom;

/**
 * When to ask again, for the acquires that have no queue. The pause is about a quarter of the time
 * waited so far, so a short wait ends promptly and a long one costs the log little.
 */
final class Polling {
  private static final long SHORTEST_PAUSE = nanos(10);
  private static final long LONGEST_PAUSE = nanos(2000);

  private final long startedAt;

  /** Seeded by the ticket, so that rivals fall out of step and a simulation still repeats. */
  private final SplittableRandom jitter;

  Polling(String ticket, long now) {
    startedAt = now;
    jitter = new SplittableRandom(ticket.hashCode());
  }

  static boolean isNeededFor(Command opening) {
    return opening.getKind() != CommandKind.ACQUIRE && opening.getKind() != CommandKind.RENEW;
  }

  static boolean isWorthRepeating(Answer answer) {
    return answer.refused(Code.HELD) || answer.refused(Code.NOT_FOUND);
  }

  long nextAt(long now) {
    long pause = Math.max(SHORTEST_PAUSE, Math.min((now - startedAt) / 4, LONGEST_PAUSE));
    return now + jitter.nextLong(pause / 2, pause);
  }
}
