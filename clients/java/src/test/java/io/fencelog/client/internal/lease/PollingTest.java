package io.fencelog.client.internal.lease;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Outcomes;
import java.util.List;
import org.junit.jupiter.api.Test;

/** The acquires that wait by asking again. */
class PollingTest {
  private static final long MS = 1_000_000;

  private static Story waitingFor(Command command, long waitMs) {
    command.setTicket("t");
    command.setWaitMs(waitMs);
    return new Story(command, true);
  }

  private static Story anyOfTwo(long waitMs) {
    return waitingFor(Commands.of(CommandKind.ACQUIRE_ANY, List.of("a", "b")), waitMs);
  }

  private static Outcome refused(Code code) {
    return Answer.refusal(code, null).outcome();
  }

  @Test
  void aLongWaitAsksEverMoreRarelyUnderOneTicketAndEndsOnTime() {
    Story story = anyOfTwo(60_000);
    long at = 0;
    while (at < 60_000) {
      long next = (story.answer(refused(Code.HELD)).keeper.wakeAt() + MS - 1) / MS;
      assertThat(next - at).isBetween(1L, Math.max(11, Math.min(at / 4 + 1, 2_001)));
      story.at(next);
      at = next;
    }

    story.skip().answer(refused(Code.HELD)).saw("60000 REFUSED HELD");
    assertThat(story.sent)
        .hasSizeLessThan(90)
        .allMatch(send -> send.command().getTicket().equals("t"))
        .allMatch(send -> send.command().getWaitMs() == null);
  }

  @Test
  void finishedEndsTheWaitAtOnce() {
    anyOfTwo(60_000).skip().answer(refused(Code.FINISHED)).saw("0 REFUSED FINISHED");
  }

  @Test
  void aCancelledAttemptWithdrawsItsTicketFromTheWholeList() {
    Story story =
        anyOfTwo(60_000).skip().release().saw("0 RELEASE t", "0 failed FencelogException");

    assertThat(story.sent.get(1).command().getResources()).containsExactly("a", "b");
  }

  @Test
  void aCancelledWaitForAHandOverWithdrawsItsTicket() {
    waitingFor(Commands.handedTo("me"), 60_000)
        .skip()
        .release()
        .saw("0 RELEASE t", "0 failed FencelogException");
  }

  @Test
  void aChoiceThatEndsBeforeItIsConfirmedIsNamed() {
    Outcome choice = Outcomes.lease(OutcomeKind.GRANTED, 9, 30_000, 30_000);
    choice.setResource("b");
    anyOfTwo(0)
        .frozenUntil(20_000)
        .answer(choice)
        .skip()
        .answer(Outcomes.leaseEnded(Cause.REVOKED))
        .saw("20000 REFUSED LEASE_ENDED REVOKED b");
  }

  @Test
  void aSetThatBreaksBeforeItIsConfirmedIsReleased() {
    waitingFor(Commands.of(CommandKind.ACQUIRE_ALL, List.of("a", "b")), 0)
        .frozenUntil(20_000)
        .answer(Outcomes.lease(OutcomeKind.GRANTED, 9, 30_000, 30_000))
        .skip()
        .answer(Outcomes.leaseEnded(Cause.REVOKED))
        .saw("20000 RELEASE t", "20000 REFUSED LEASE_ENDED REVOKED");
  }
}
