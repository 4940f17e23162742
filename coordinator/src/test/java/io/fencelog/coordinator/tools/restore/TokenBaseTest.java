package io.fencelog.coordinator.tools.restore;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.time.Instant;
import java.util.List;
import org.junit.jupiter.api.Test;

class TokenBaseTest {
  private static final Instant THEN = Instant.parse("2030-01-01T00:00:00Z");
  private static final long THEN_MICROS = THEN.toEpochMilli() * 1_000;
  private static final long FASTEST_RECORDS_A_SECOND = 500_000;

  @Test
  void anEarlierRunsBaseServesOnlyIfItIsRecentAndAboveTheBackup() {
    Instant now = Instant.parse("2030-01-31T12:00:00Z");
    TokenBase fresh = TokenBase.withoutBackup(now);
    long recent = TokenBase.withoutBackup(now.minusSeconds(3_000)).value();

    assertThat(fresh.permits(recent, 7)).isTrue();
    assertThat(fresh.permits(recent, recent - 1)).isFalse();
    assertThat(fresh.permits(TokenBase.withoutBackup(now.minusSeconds(4_000)).value(), 7))
        .isFalse();
  }

  @Test
  void isTheTimeInMicrosecondsForALogThatBeganAtZero() {
    assertThat(TokenBase.after(1_234, THEN.minusSeconds(60), THEN))
        .isEqualTo(new TokenBase(THEN_MICROS, false));
  }

  @Test
  void outrunsEachEarlierRestoreFromTheSameBackupOrFromNone() {
    for (long position : List.of(5L, THEN_MICROS, THEN_MICROS + 1_000_000_000_000L)) {
      long first = TokenBase.after(position, THEN, THEN.plusSeconds(10)).value();
      long second = TokenBase.after(position, THEN, THEN.plusSeconds(20)).value();

      assertThat(first).isGreaterThan(position + 10 * FASTEST_RECORDS_A_SECOND);
      assertThat(second).isGreaterThan(first + 10 * FASTEST_RECORDS_A_SECOND);
    }
    assertThat(TokenBase.withoutBackup(THEN.plusSeconds(20)).value())
        .isGreaterThan(
            TokenBase.after(THEN_MICROS, THEN, THEN.plusSeconds(10)).value()
                + 10 * FASTEST_RECORDS_A_SECOND);
  }

  @Test
  void aClockBehindTheBackupGetsAWideMargin() {
    assertThat(TokenBase.after(THEN_MICROS, THEN, THEN.minusSeconds(3_600)))
        .isEqualTo(new TokenBase(THEN_MICROS + 1_000_000_000_000L, true));
  }

  @Test
  void aClockThatWasNeverSetIsRefused() {
    assertThatThrownBy(() -> TokenBase.withoutBackup(Instant.EPOCH))
        .hasMessageContaining("clock says 1970");
  }
}
