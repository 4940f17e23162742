package io.fencelog.client.internal.lease;

import static io.fencelog.avro.OutcomeKind.ENDED;
import static io.fencelog.avro.OutcomeKind.GRANTED;
import static io.fencelog.avro.OutcomeKind.RELEASED;
import static io.fencelog.avro.OutcomeKind.RENEWED;
import static io.fencelog.client.internal.Outcomes.lease;
import static io.fencelog.client.internal.Outcomes.leaseEnded;
import static io.fencelog.client.internal.Outcomes.notice;
import static io.fencelog.client.internal.Outcomes.plain;
import static io.fencelog.client.internal.Outcomes.refused;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.client.LeaseState;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import org.junit.jupiter.api.Test;

class TenureTest {
  private static final Command RELEASE = Commands.byToken(CommandKind.RELEASE, "r", 9);
  private static final Outcome FULL = lease(RENEWED, 9, 3000, 3000);

  /** Asked for at 0 and granted at 100, with token 9 and a TTL of 3 s. */
  private final Story story =
      new Story(Story.acquire(0), true)
          .at(100)
          .answer(lease(GRANTED, 9, 3000, 3000))
          .saw("0 ACQUIRE t", "100 GRANTED 9");

  @Test
  void aHolderThatIsCutOffKeepsTryingThenIsAtRiskThenLost() {
    story.at(99_000).saw("1000 RENEW 9", "2000 RENEW 9", "2250 at risk", "3000 lost NOT_RENEWED");
  }

  @Test
  void noTimeRemainsWhileTheHoldersOwnCommandMayBeEndingTheLease() {
    assertThat(story.keeper.suspend()).isTrue();
    assertThat(story.keeper.remainingNanos(0)).isZero();
    story.keeper.resume(RELEASE, Answer.refusal(Code.INVALID, null), 0);
    assertThat(story.keeper.remainingNanos(0)).isEqualTo(3_000_000_000L);
  }

  @Test
  void anEndingThatIsRefusedForItsTokenLosesTheLeaseAtOnce() {
    assertThat(story.keeper.suspend()).isTrue();
    story.keeper.resume(RELEASE, Answer.refusal(Code.STALE_TOKEN, null), 0);
    assertThat(story.keeper.state()).isEqualTo(LeaseState.LOST);
  }

  @Test
  void theDeadlineCountsFromWhenTheRenewalWasSentNotAnswered() {
    story.at(1900).answer(FULL).saw("1000 RENEW 9", "1900 renewed in 900");
    story.at(9000).saw("2000 RENEW 9", "3000 RENEW 9", "3250 at risk", "4000 lost NOT_RENEWED");
  }

  @Test
  void aRenewalEndsTheRiskAndAnOlderAnswerDoesNotBringItBack() {
    story.at(2500);
    assertThat(story.keeper.state()).isEqualTo(LeaseState.AT_RISK);
    story.answer(2, FULL, false).answer(1, FULL, false).at(4200);
    assertThat(story.keeper.state()).isEqualTo(LeaseState.HELD);
  }

  @Test
  void lostIsFinalEvenIfTheAnswerIsReadBeforeTheTimerFires() {
    story.at(1000).skip().frozenUntil(3500).answer(FULL).at(99_000).saw("3500 lost NOT_RENEWED");
    assertThat(story.keeper.state()).isEqualTo(LeaseState.LOST);
  }

  @Test
  void aLostLeaseIsReleasedOnlyOnceItsWorkHasStopped() {
    story.at(5000).skip().release().answer(plain(RELEASED)).saw("5000 RELEASE 9", "5000 finished");
    assertThat(story.keeper.state()).isEqualTo(LeaseState.LOST);
  }

  @Test
  void aNoticeEndsOnlyTheLeaseWithItsToken() {
    Outcome revoked = notice(ENDED, "r", null, 9);
    revoked.setCause(Cause.REVOKED);
    revoked.setReason("rebalancing");
    story.notice(notice(ENDED, "r", null, 8)).notice(notice(ENDED, "other", null, 9)).saw();
    story.notice(revoked).notice(revoked).release().saw("100 lost REVOKED", "100 finished");
    assertThat(story.keeper.loss())
        .hasMessage("the lease on 'r' with token 9 was revoked: rebalancing");
  }

  @Test
  void aRefusedRenewalIsALoss() {
    story.at(1000).skip().answer(refused(Code.STALE_TOKEN)).at(9000).saw("1000 lost STALE_TOKEN");
  }

  @Test
  void aMaximumHoldEndsTheLeaseThoughRenewalsAreConfirmed() {
    story.at(1000).answer(lease(RENEWED, 9, 2500, 3000));
    story.at(2000).answer(lease(RENEWED, 9, 1500, 3000)).skip();
    story.at(9000).saw("2750 at risk", "3000 RENEW 9", "3500 lost MAX_HOLD");
  }

  @Test
  void aRenewalThatFailsFastIsTriedAgainSoon() {
    story.at(1000).noAnswer(new UnavailableException("down")).at(1400);
    story.saw("1000 RENEW 9", "1300 RENEW 9");
  }

  @Test
  void aLeaseStopsBeingHeldWhenItsReleaseIsSent() {
    story.release().saw("100 RELEASE 9");
    assertThat(story.keeper.state()).isEqualTo(LeaseState.RELEASED);
    story.at(99_000).answer(plain(RELEASED)).saw("99000 finished");
  }

  @Test
  void aReleaseBringsAnUnnoticedRevokeToLight() {
    story.release().skip().answer(leaseEnded(Cause.REVOKED)).saw("100 finished LeaseLostException");
  }

  @Test
  void aReleaseThatArrivesAfterTheExpiryIsNoLoss() {
    story.release().skip().at(9000).answer(refused(Code.STALE_TOKEN)).saw("9000 finished");
  }
}
