package io.fencelog.client.internal.kafka;

import static io.fencelog.avro.CommandKind.ACQUIRE;
import static io.fencelog.avro.CommandKind.ACQUIRE_ALL;
import static io.fencelog.avro.CommandKind.READ;
import static io.fencelog.avro.CommandKind.RELEASE;
import static io.fencelog.avro.CommandKind.RENEW;
import static io.fencelog.avro.CommandKind.WRITE;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Outcomes;
import io.fencelog.schemas.RuleVersion;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class BatcherTest {
  private static final long SECOND = 1_000_000_000;
  private static final Call CALL = new Call("", false, null, Duration.ofSeconds(30));

  private Batcher batcher = Batcher.inCallOrder();

  private boolean offer(CommandKind kind, String resource, Call call) {
    return batcher.offer(new PendingCommand(Commands.byToken(kind, resource, 1), call, 0));
  }

  private void writes(String... resources) {
    for (String resource : resources) {
      offer(WRITE, resource, CALL);
    }
  }

  /** Each request, as the names of its commands' resources run together. */
  private List<String> take() {
    assertThat(batcher.hasWork()).isTrue();
    return batcher.take().stream()
        .map(
            b ->
                b.commands.stream().map(p -> p.command.getResource()).collect(Collectors.joining()))
        .toList();
  }

  @Test
  void sendsAtOnceWhenIdleAndGathersWhileTheBrokerIsBusy() {
    writes("a");
    Batch first = batcher.take().get(0);
    writes("b", "c", "d");
    assertThat(batcher.hasWork()).isFalse();
    batcher.acknowledged(first, 0);
    assertThat(take()).containsExactly("bcd");
  }

  @Test
  void sharedAcquiresOfOneNameGoInSeparateRequestsAndInOrder() {
    batcher.logIsAt(RuleVersion.V2);
    for (String name : List.of("a", "b", "a", "c", "a")) {
      Command read = Commands.of(ACQUIRE, name);
      read.setShared(true);
      batcher.offer(new PendingCommand(read, CALL, 0));
    }
    assertThat(take()).containsExactly("ab", "ac", "a");
  }

  @Test
  void aSetAsksToWaitOnlyFromVersion2AndItsResendNeverChanges() {
    Command set = Commands.of(ACQUIRE_ALL, List.of("a", "b"));
    set.setWaitMs(5L);
    batcher.offer(new PendingCommand(set, CALL, 0));
    Batch before = batcher.take().get(0);
    batcher.logIsAt(RuleVersion.V2);
    batcher.offer(new PendingCommand(set, CALL, 0));

    assertThat(List.of(before, batcher.take().get(0)))
        .map(batch -> batch.request().getCommands().get(0).getWaitMs())
        .containsExactly(null, 5L);
  }

  private void sendTwoRequestsAndQueue(String... resources) {
    for (String resource : List.of("x", "y")) {
      writes(resource);
      batcher.acknowledged(batcher.take().get(0), 0);
    }
    writes(resources);
    assertThat(batcher.hasWork()).isFalse();
  }

  @Test
  void gathersWhileTwoRequestsAwaitTheirReplies() {
    sendTwoRequestsAndQueue("a", "b");
    batcher.answered(0, List.of());
    assertThat(take()).containsExactly("ab");
  }

  @Test
  void aRenewalDoesNotWaitForThoseReplies() {
    sendTwoRequestsAndQueue("a");
    offer(RENEW, "R", CALL);
    assertThat(take()).containsExactly("Ra");
  }

  @Test
  void lostRepliesHoldUpOtherCommandsOnlyUntilTheNextSweep() {
    sendTwoRequestsAndQueue("a");
    batcher.sweep(1);
    assertThat(take()).containsExactly("a");
  }

  @Test
  void aKeyedCommandTravelsAloneAndKeepsItsPlace() {
    writes("a", "b");
    offer(WRITE, "K", CALL.withKey("key"));
    writes("c");
    assertThat(take()).containsExactly("ab", "K", "c");
  }

  @Test
  void principalsNeverShareARequest() {
    writes("a");
    offer(WRITE, "B", new Call("bob", false, null, CALL.timeout()));
    offer(WRITE, "C", new Call("bob", true, null, CALL.timeout()));
    writes("d");
    assertThat(take()).containsExactly("ad", "B", "C");
  }

  @Test
  void aLargeValueHasARequestOfItsOwn() {
    Command large = Commands.byToken(WRITE, "L", 1);
    large.setValue(ByteBuffer.allocate(900_000));
    writes("a");
    batcher.offer(new PendingCommand(large, CALL, 0));
    writes("b");
    assertThat(take()).containsExactly("a", "L", "b");
  }

  @Test
  void aRenewalOvertakesWritesButAReleaseDoesNot() {
    writes("a");
    offer(RELEASE, "X", CALL);
    offer(RENEW, "R", CALL);
    assertThat(take()).containsExactly("RaX");
  }

  @Test
  void inAServerAReleaseOvertakesTooButAWithdrawalFollowsItsAcquire() {
    batcher = Batcher.releasesFirst();
    batcher.offer(new PendingCommand(Commands.byTicket(ACQUIRE, "a", "t"), CALL, 0));
    batcher.offer(new PendingCommand(Commands.byTicket(RELEASE, "w", "t"), CALL, 0));
    offer(RELEASE, "X", CALL);
    assertThat(take()).containsExactly("Xaw");
  }

  @Test
  void slowAnswersNarrowTheWindowAndPromptOnesWidenIt() {
    for (int i = 0; i < 30_000; i++) {
      writes("w");
    }
    int wide = answerAWindow(SECOND);
    int narrow = answerAWindow(0);

    assertThat(narrow).isLessThan(wide / 10);
    assertThat(answerAWindow(0)).isGreaterThan(narrow);
  }

  /** Answers all that may be sent after this long, and returns how many commands that was. */
  private int answerAWindow(long after) {
    int commands = 0;
    for (Batch batch : batcher.take()) {
      batcher.acknowledged(batch, 0);
      batcher.pace(batcher.answered(batch.number, List.of()), after);
      commands += batch.commands.size();
    }
    return commands;
  }

  @Test
  void readsOfLargeValuesFillTheWindowWithTheirReplies() {
    offer(READ, "r", CALL);
    Batch first = batcher.take().get(0);
    batcher.acknowledged(first, 0);
    Outcome found = Outcomes.plain(OutcomeKind.FOUND);
    found.setValue(ByteBuffer.allocate(512 << 10));
    batcher.answered(first.number, List.of(found));

    for (int i = 0; i < 300; i++) {
      offer(READ, "r", CALL);
    }

    assertThat(take()).hasSize(6).containsOnly("r");
  }

  @Test
  void readsThatFindNothingSoonStopCountingAsLarge() {
    Outcome found = Outcomes.plain(OutcomeKind.FOUND);
    found.setValue(ByteBuffer.allocate(512 << 10));
    Outcome missing = Outcomes.plain(OutcomeKind.REFUSED);
    missing.setCode(Code.NOT_FOUND);
    batcher.answered(-1, List.of(found));
    batcher.answered(-1, Collections.nCopies(150, missing));

    for (int i = 0; i < 200; i++) {
      offer(READ, "r", CALL);
    }

    assertThat(take()).containsExactly("r".repeat(200));
  }

  @Test
  void onePrincipalsBacklogDoesNotKeepAnothersCommandsOutOfTheWindow() {
    List<String> names = IntStream.range(0, 1_000).mapToObj(String::valueOf).toList();
    var bob = new Call("bob", true, null, CALL.timeout());
    for (int i = 0; i < 50; i++) {
      batcher.offer(new PendingCommand(Commands.of(ACQUIRE_ALL, names), CALL, 0));
      batcher.offer(new PendingCommand(Commands.byToken(RENEW, names, 1), CALL, 0));
    }
    batcher.offer(new PendingCommand(Commands.byToken(RENEW, List.of("a", "b"), 1), bob, 0));
    offer(WRITE, "w", bob);

    assertThat(batcher.take())
        .flatExtracting(batch -> batch.commands)
        .filteredOn(pending -> pending.call.equals(bob))
        .hasSize(2);
  }

  @Test
  void setsCountByTheirNamesAndTheirRenewalsShareTheWindowWithTheQueue() {
    List<String> names = IntStream.range(0, 1_000).mapToObj(String::valueOf).toList();
    for (int i = 0; i < 50; i++) {
      batcher.offer(new PendingCommand(Commands.of(ACQUIRE_ALL, names), CALL, 0));
    }
    for (int i = 0; i < 50; i++) {
      batcher.offer(new PendingCommand(Commands.byToken(RENEW, names, 1), CALL, 0));
    }

    assertThat(batcher.take())
        .extracting(batch -> batch.commands.get(0).command.getKind())
        .containsExactly(RENEW, ACQUIRE_ALL, RENEW, ACQUIRE_ALL, RENEW, ACQUIRE_ALL);
  }

  @Test
  void aFloodIsBoundedAndLeavesRoomForRenewals() {
    int accepted = 0;
    while (offer(WRITE, "w", CALL)) {
      assertThat(++accepted).isLessThan(200_000);
    }
    assertThat(batcher.hasRoom()).isFalse();
    List<Batch> window = batcher.take();
    assertThat(window).allMatch(batch -> batch.commands.size() <= Batcher.MAX_COMMANDS);
    assertThat(window.stream().mapToInt(batch -> batch.commands.size()).sum())
        .isBetween(1000, 8000);
    window.forEach(batch -> batcher.acknowledged(batch, 0));
    assertThat(batcher.hasWork()).isFalse();

    assertThat(offer(RENEW, "R", CALL)).isTrue();
    assertThat(take()).containsExactly("R");
  }

  @Test
  void resendsBackOffAndStopWithTheTimeout() {
    writes("a");
    var sentAt = new ArrayList<Long>();
    var expiredAt = new ArrayList<Long>();
    for (long second = 0; second < 100; second++) {
      if (!batcher.sweep(second * SECOND).isEmpty()) {
        expiredAt.add(second);
      }
      for (Batch batch : batcher.take()) {
        assertThat(batch.number).isZero();
        sentAt.add(second);
        batcher.acknowledged(batch, second * SECOND);
      }
    }
    assertThat(sentAt).containsExactly(0L, 1L, 3L, 7L, 15L, 23L);
    assertThat(expiredAt).containsExactly(30L);
    assertThat(batcher.isEmpty()).isTrue();
  }

  @Test
  void nothingIsResentWhileTheProducerStillHasIt() {
    writes("a");
    batcher.take();
    batcher.sweep(29 * SECOND);
    assertThat(batcher.hasWork()).isFalse();
  }

  @Test
  void aCommandThatTimesOutInTheQueueIsNeverSent() {
    writes("a");
    assertThat(batcher.sweep(30 * SECOND)).hasSize(1);
    assertThat(batcher.take()).isEmpty();
  }
}
