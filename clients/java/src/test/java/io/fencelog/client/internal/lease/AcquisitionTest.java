package io.fencelog.client.internal.lease;

import static io.fencelog.avro.OutcomeKind.GRANTED;
import static io.fencelog.avro.OutcomeKind.LAPSED;
import static io.fencelog.avro.OutcomeKind.OFFERED;
import static io.fencelog.avro.OutcomeKind.QUEUED;
import static io.fencelog.avro.OutcomeKind.RENEWED;
import static io.fencelog.avro.OutcomeKind.WITHDRAWN;
import static io.fencelog.client.internal.Outcomes.lease;
import static io.fencelog.client.internal.Outcomes.leaseEnded;
import static io.fencelog.client.internal.Outcomes.notice;
import static io.fencelog.client.internal.Outcomes.plain;
import static io.fencelog.client.internal.Outcomes.refused;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.client.FencelogException;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Commands;
import org.junit.jupiter.api.Test;

class AcquisitionTest {
  private final UnavailableException down = new UnavailableException("down");

  private static Story asking(long waitMs) {
    return new Story(Story.acquire(waitMs), true).saw("0 ACQUIRE t");
  }

  private static Story queued(long waitMs) {
    return asking(waitMs).answer(plain(QUEUED)).saw();
  }

  @Test
  void aRefusalEndsTheAttempt() {
    asking(0).answer(refused(Code.HELD)).at(99_000).saw("0 REFUSED HELD");
  }

  @Test
  void aGrantThatDoesNotSayHowLongItLastsIsGivenUpAtOnce() {
    var grant = lease(GRANTED, 9, 30_000, 30_000);
    grant.setRemainingMs(null);
    asking(0).answer(grant).saw("0 RELEASE t", "0 failed FencelogException");
  }

  @Test
  void aWaiterGivesSignsOfLifeAndIsHandedOnlyAConfirmedGrant() {
    queued(60_000)
        .at(7000)
        .saw("3333 RENEW t", "6666 RENEW t")
        .notice(notice(OFFERED, "r", "t", 9))
        .saw("7000 RENEW t")
        .at(7005)
        .answer(lease(RENEWED, 9, 30_000, 30_000))
        .saw("7005 GRANTED 9");
  }

  private static Outcome offer(long ttlMs, long graceMs) {
    Outcome offer = notice(OFFERED, "r", "t", 9);
    offer.setRemainingMs(ttlMs);
    offer.setTtlMs(ttlMs);
    offer.setGraceMs(graceMs);
    return offer;
  }

  @Test
  void anOfferWithItsTermsIsUsedAtOnceAndConfirmedSoonAfter() {
    queued(60_000)
        .at(1000)
        .notice(offer(30_000, 3_000))
        .saw("1000 GRANTED 9")
        .at(1100)
        .saw("1050 RENEW 9")
        .answer(lease(RENEWED, 9, 30_000, 30_000))
        .at(11_000)
        .saw("1100 renewed in 50");
  }

  @Test
  void anOfferThatIsNeverConfirmedIsGivenUpAGraceBeforeTheRulesEndIt() {
    queued(60_000)
        .at(1000)
        .notice(offer(30_000, 4_000))
        .at(1100)
        .skip()
        .at(9000)
        .saw("4750 at risk", "6000 lost NOT_RENEWED");
  }

  @Test
  void anOfferOfWhichLittleIsCertainIsConfirmedFirst() {
    queued(60_000).at(1000).notice(offer(1_500, 0)).saw("1000 RENEW t");
    queued(60_000).at(1000).notice(offer(30_000, 10_000)).saw("1000 RENEW t");
  }

  @Test
  void aTicketThatItsCallerKeepsIsNeverReplaced() {
    Story story = queued(60_000);
    story.keeper.keepTicket();
    story.notice(notice(LAPSED, "r", "t", 0)).saw("0 REFUSED HELD");
  }

  @Test
  void aLostOfferIsFoundByTheNextSignOfLife() {
    queued(60_000)
        .at(3400)
        .answer(lease(RENEWED, 9, 30_000, 30_000))
        .saw("3333 RENEW t", "3400 GRANTED 9");
  }

  @Test
  void noticesForOthersAreIgnored() {
    queued(60_000)
        .notice(notice(OFFERED, "r", "other", 9))
        .notice(notice(LAPSED, "other", "t", 9))
        .saw();
  }

  @Test
  void aWaitThatRunsOutIsBusy() {
    queued(1000).at(1005).notice(notice(LAPSED, "r", "t", 0)).saw("1005 REFUSED HELD");
  }

  @Test
  void aLostLapseIsFoundJustAfterTheWait() {
    queued(1000)
        .at(1260)
        .answer(refused(Code.UNKNOWN_TICKET))
        .saw("1250 RENEW t", "1260 REFUSED HELD");
  }

  @Test
  void anOutageDoesNotProlongTheWait() {
    asking(1000)
        .at(20_000)
        .answer(plain(QUEUED))
        .answer(plain(QUEUED))
        .saw("20000 RENEW t", "20000 RELEASE t", "20000 REFUSED HELD");
  }

  @Test
  void aWaiterThatLostItsPlaceInAPauseQueuesAgainForTheRestOfItsWait() {
    Story story =
        queued(60_000)
            .frozenUntil(15_000)
            .at(15_000)
            .notice(notice(LAPSED, "r", "t", 0))
            .answer(1, refused(Code.UNKNOWN_TICKET), false)
            .notice(notice(LAPSED, "r", "t", 0))
            .saw("15000 RENEW t", "15000 ACQUIRE t+1");
    assertThat(story.sent.get(2).command().getWaitMs()).isBetween(45_000L, 45_001L);
    assertThat(story.sent).filteredOn(Action.Send::opening).hasSize(1);
  }

  @Test
  void aWaiterThatMissedItsTurnQueuesAgainAndItsGrantNamesTheNewTicket() {
    Story story =
        queued(60_000)
            .frozenUntil(15_000)
            .at(15_000)
            .answer(leaseEnded(Cause.UNCONFIRMED))
            .saw("15000 RENEW t", "15000 ACQUIRE t+1")
            .answer(lease(GRANTED, 9, 30_000, 30_000));
    assertThat(story.decision.getTicket()).isEqualTo("t+1");
  }

  @Test
  void aWaiterWithdrawnByItsOwnerStaysWithdrawn() {
    queued(60_000)
        .at(3400)
        .answer(refused(Code.UNKNOWN_TICKET))
        .saw("3333 RENEW t", "3400 REFUSED HELD");
  }

  @Test
  void aRepeatedGrantIsConfirmedBeforeItIsTrusted() {
    asking(0)
        .answer(0, lease(GRANTED, 9, 30_000, 30_000), true)
        .saw("0 RENEW 9")
        .answer(refused(Code.STALE_TOKEN))
        .saw("0 REFUSED STALE_TOKEN");
  }

  @Test
  void aGrantThatTookLongToArriveIsConfirmedFirst() {
    asking(0)
        .at(2000)
        .answer(lease(GRANTED, 9, 3000, 3000))
        .saw("2000 RENEW 9")
        .answer(lease(RENEWED, 9, 3000, 3000))
        .saw("2000 GRANTED 9");
  }

  @Test
  void aGrantWithNoTimeLeftIsNotHandedOver() {
    queued(60_000)
        .at(3333)
        .skip()
        .answer(lease(RENEWED, 9, 0, 3000))
        .saw("3333 RELEASE t", "3333 REFUSED LEASE_ENDED MAX_HOLD");
  }

  @Test
  void anUnansweredAttemptReleasesItsTicketAndRenewsNoLateGrant() {
    asking(0)
        .at(31_000)
        .answer(0, lease(GRANTED, 9, 90_000, 90_000), false)
        .at(200_000)
        .saw("30000 RELEASE t", "30000 failed UnavailableException");
  }

  @Test
  void aWaitRidesOutAnOutageWithPauses() {
    asking(60_000)
        .noAnswer(down)
        .at(1000)
        .noAnswer(down)
        .at(2000)
        .answer(lease(GRANTED, 9, 3000, 3000))
        .saw("1000 ACQUIRE t", "2000 ACQUIRE t", "2000 GRANTED 9");
  }

  @Test
  void aFaultThatRetriesCannotMendEndsTheWait() {
    asking(60_000)
        .noAnswer(new FencelogException("denied"))
        .saw("0 RELEASE t", "0 failed FencelogException");
  }

  @Test
  void cancellingAtEveryStageReleasesTheTicketAndIgnoresALateGrant() {
    Story confirming = queued(60_000).notice(notice(OFFERED, "r", "t", 9)).skip();
    for (Story story : new Story[] {asking(60_000), queued(60_000), confirming}) {
      int last = story.sent.size() - 1;
      story
          .release()
          .release()
          .answer(last, lease(RENEWED, 9, 3000, 3000), false)
          .answer(plain(WITHDRAWN))
          .at(200_000)
          .saw("0 RELEASE t", "0 failed FencelogException", "0 finished");
    }
  }

  @Test
  void aGrantThatIsHandedOverIsNotRenewedButCanBeReleased() {
    new Story(Story.acquire(0), false)
        .answer(lease(GRANTED, 9, 3000, 3000))
        .at(9000)
        .release()
        .saw("0 ACQUIRE t", "0 GRANTED 9", "9000 RELEASE 9");
  }

  @Test
  void aFailedAdoptionLeavesTheLeaseForAnotherTry() {
    new Story(Commands.byToken(CommandKind.RENEW, "r", 9), true)
        .noAnswer(down)
        .release()
        .saw("0 RENEW 9", "0 failed UnavailableException", "0 finished");
  }
}
