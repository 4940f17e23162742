package io.fencelog.coordinator.tools.restore;

import io.fencelog.coordinator.log.OperatorException;
import java.time.Duration;
import java.time.Instant;

/**
 * The position at which a restored log's tokens start. It must be above every token that the old
 * log issued, including those that no backup saw.
 *
 * <p>The calculation assumes that no log takes a million records a second, which gives two upper
 * bounds on the old log's position. A log whose base was 0, or the Unix time in microseconds, never
 * overtakes that time. And after a backup, a log gains less than one position for each microsecond.
 * Either bound is enough, and the higher one is used.
 *
 * @param clockIsBehind whether the clock is earlier than the backup, which voids both bounds
 */
record TokenBase(long value, boolean clockIsBehind) {
  /**
   * One second's worth of positions. A larger margin would put the base ahead of the clock that the
   * next restore reads.
   */
  private static final long MARGIN = 1_000_000;

  /** The margin if the clock is behind: over a hundred days of 100,000 records a second. */
  private static final long BLIND_MARGIN = 1_000_000_000_000L;

  /**
   * How long an interrupted restore's base may be reused. An older base may be below the tokens of
   * a namespace that has been restored elsewhere since.
   */
  private static final Duration RESUMABLE_FOR = Duration.ofHours(1);

  private static final Duration TOLERATED_SKEW = Duration.ofSeconds(5);
  private static final Instant EARLIEST = Instant.parse("2025-01-01T00:00:00Z");
  private static final Instant LATEST = Instant.parse("2200-01-01T00:00:00Z");

  static TokenBase withoutBackup(Instant now) {
    if (now.isBefore(EARLIEST) || now.isAfter(LATEST)) {
      throw new OperatorException(
          "this machine's clock says %s, and the new tokens are made from it: set it right"
              .formatted(now));
    }
    return new TokenBase(micros(Instant.EPOCH, now), false);
  }

  /** For a backup whose last record has this position and append time. */
  static TokenBase after(long position, Instant appendTime, Instant now) {
    boolean behind = now.plus(TOLERATED_SKEW).isBefore(appendTime);
    long unseen = behind ? BLIND_MARGIN : Math.max(0, micros(appendTime, now)) + MARGIN;
    return new TokenBase(Math.max(withoutBackup(now).value(), position + unseen), behind);
  }

  /** Whether the base of an earlier run may be used in place of this one. */
  boolean permits(long earlier, long lastPosition) {
    return earlier >= Math.max(lastPosition + MARGIN, value - RESUMABLE_FOR.toMillis() * 1_000);
  }

  private static long micros(Instant from, Instant to) {
    return (to.toEpochMilli() - from.toEpochMilli()) * 1_000;
  }
}
