package io.fencelog.coordinator.rules;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.joining;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Reply;
import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.Write;
import io.fencelog.avro.WriteKind;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.schemas.WireSchema;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Queues, purges and lists that are too large for one step, or for one reply. */
class BoundedStepsTest {
  private final MemoryLog log = MemoryLog.withGenesis();

  @Test
  void manyDelayedTasksBecomeReadyOverSeveralStepsAndKeepTheirOrder() {
    log.ask("submit queue=q tasks=" + items(1_000, "%d|delayMs=1000"));
    List<Decision> ticks = log.pass(1_000);

    assertThat(ticks).hasSizeGreaterThan(3);
    assertThat(log.ask("list_tasks queue=q state=ready limit=1000").getTasks())
        .extracting(TaskInfo::getId)
        .containsExactlyElementsOf(List.of(items(1_000, "%d").split(",", -1)));
    assertThat(log.rules().nextDueInMs()).isEmpty();
  }

  @Test
  void manyWaitersAreServedOverSeveralStepsInOrder() {
    for (int i = 0; i < 600; i++) {
      log.ask("acquire_task queue=q waitMs=5000 holder=" + i);
    }
    List<Decision> steps = new ArrayList<>();
    steps.add(
        log.request("s", "", List.of(Commands.parse("submit queue=q tasks=" + items(600, "%d")))));
    steps.addAll(log.pass(0));

    assertThat(steps).hasSize(3);
    assertThat(steps.stream().flatMap(step -> step.events().stream()))
        .filteredOn(event -> event.getKind() == EventKind.GRANTED)
        .hasSize(600)
        .allMatch(event -> event.getResource().equals("q/" + event.getHolder()));
  }

  @Test
  void theWaitersUnderASubtreeAreLetInOverSeveralStepsInOrder() {
    long token = log.ask("acquire a holder=S subtree=true").getToken();
    for (int i = 0; i < 600; i++) {
      log.ask("acquire a/%d waitMs=5000 holder=%d".formatted(599 - i, i));
    }
    List<Decision> steps = new ArrayList<>();
    steps.add(log.request("r", "", List.of(Commands.parse("release a token=" + token))));
    log.failOver();
    steps.addAll(log.pass(0));

    assertThat(steps).hasSize(3);
    assertThat(steps.stream().flatMap(step -> step.events().stream()))
        .filteredOn(event -> event.getKind() == EventKind.GRANTED)
        .extracting(Event::getHolder)
        .containsExactly(items(600, "%d").split(",", -1));
  }

  @Test
  void readersThatAreLetInOneAtATimeDoNotHoldUpAWaiterForOtherNames() {
    long read = log.ask("acquire doc holder=W").getToken();
    long other = log.ask("acquire x holder=X").getToken();
    for (int i = 0; i < 600; i++) {
      log.ask("acquire doc shared=true waitMs=5000 holder=" + i);
    }
    log.ask("acquire_all resources=x,y holder=set waitMs=5000");
    log.ask("release doc token=" + read);

    Decision step = log.request("r", "", List.of(Commands.parse("release x token=" + other)));

    assertThat(step.events())
        .filteredOn(event -> event.getKind() == EventKind.GRANTED)
        .extracting(Event::getResource)
        .containsExactly("x", "y");
    assertThat(log.pass(0).stream().flatMap(tick -> tick.events().stream()))
        .extracting(Event::getHolder)
        .endsWith("598", "599");
  }

  @Test
  void refusalsThatNameALongSubtreeAndALongHolderFitOneReply() {
    String root = "r".repeat(500);
    String holder = "h".repeat(512);
    log.ask("acquire %s holder=%s subtree=true".formatted(root, holder));
    List<Command> acquires =
        IntStream.range(0, 1_000)
            .mapToObj(i -> Commands.parse("acquire %s/%d holder=B".formatted(root, i)))
            .toList();

    Reply reply = log.request("many", "", acquires).deliveries().get(0).reply();

    assertThat(log.rules().frame(reply)).hasSizeLessThan(1_000_000);
    assertThat(reply.getOutcomes())
        .allMatch(outcome -> outcome.getCode() == Code.HELD)
        .allMatch(
            outcome -> root.equals(outcome.getBlockedBy()) == holder.equals(outcome.getHolder()))
        .anyMatch(outcome -> outcome.getBlockedBy() != null)
        .anyMatch(outcome -> outcome.getBlockedBy() == null);
  }

  @Test
  void aPurgeByPrefixPagesThroughWhatWasLeasedAndWhatWasOnlyWritten() {
    long token = log.ask("acquire a holder=S subtree=true").getToken();
    for (int i = 0; i < 3_000; i += 2) {
      log.ask("write a/%d token=%d value=v".formatted(i, token));
    }
    log.ask("release a token=" + token);
    for (int i = 0; i < 3_000; i += 3) {
      log.ask("acquire a/%d holder=A".formatted(i), "release a/%d ticket=A".formatted(i));
    }

    List<Outcome> pages = pages("purge prefix=a");

    assertThat(pages).hasSizeGreaterThan(2);
    assertThat(pages.stream().mapToInt(Outcome::getPurged).sum()).isEqualTo(1 + 2_000);
    assertThat(tablesInUse()).isSubsetOf('G', 'P', 'B', 'V', 'M', 'T');
  }

  @Test
  void aResourceWithManyEntriesIsGoneAtOnceAndHeldUntilItsRowsAre() {
    long token = log.ask("acquire big holder=A").getToken();
    for (int part = 0; part < 10; part++) {
      log.ask("commit big token=%s changes=%s".formatted(token, items(1_000, part + "-%d:v")));
    }
    log.ask("release big token=" + token);
    long position = log.nextOffset;

    Decision first =
        log.request(
            "p",
            "",
            Stream.of("purge big", "read big key=9-999", "acquire big holder=B")
                .map(Commands::parse)
                .toList());
    assertThat(first.deliveries().get(0).reply().getOutcomes())
        .extracting(Outcome::getCode)
        .containsExactly(null, Code.NOT_FOUND, Code.HELD);
    assertThat(first.writes()).hasSizeLessThan(5_000);

    log.failOver();
    List<Write> deletes = new ArrayList<>(first.writes());
    log.pass(0).forEach(tick -> deletes.addAll(tick.writes()));
    assertThat(deletes)
        .hasSize(10_000)
        .allMatch(write -> write.getKind() == WriteKind.DELETED && write.getToken() == position);
    assertThat(tablesInUse()).isSubsetOf('G', 'P', 'B', 'V', 'M', 'T');
    assertThat(log.ask("acquire big holder=B").getToken()).isGreaterThan(position);
  }

  @Test
  void manyPurgesUnderWayDoNotHoldBackAnExpiry() {
    for (int i = 0; i < 70; i++) {
      long token = SmallHeapTest.acquireWithLargeEntries(log, "big/" + i, 100);
      log.ask("release big/%s token=%s".formatted(i, token));
    }
    log.ask("acquire job holder=A ttlMs=1000 graceMs=0");
    IntStream.range(0, 70).forEach(i -> log.ask("purge big/" + i));
    log.brokerTime += 1_000;

    assertThat(Stream.of(log.tick(), log.tick()).flatMap(tick -> tick.events().stream()))
        .extracting(Event::getKind)
        .containsExactly(EventKind.EXPIRED);
  }

  @Test
  void aListOfReadyTasksStartsAfterTheRowsOfThoseThatWereTaken() {
    log.ask("submit queue=q tasks=a,b,c");
    log.ask("acquire_task queue=q holder=A", "acquire_task queue=q holder=B");
    // This stands for a tombstone, of which RocksDB would step over one for each task ever taken.
    byte[] taken = ("I" + State.key("q", "REA") + "0".repeat(15) + "1").getBytes(UTF_8);
    log.store.put(taken, new byte[] {-1});

    assertThat(log.ask("list_tasks queue=q state=ready").getTasks())
        .extracting(TaskInfo::getId)
        .containsExactly("c");
  }

  @Test
  void aListOfReadyTasksHasThoseThatWerePassedOver() {
    long token = log.ask("submit queue=q tasks=a,b,c", "acquire q/a holder=X").getToken();
    String list = "list_tasks queue=q state=ready";

    for (String before : List.of("acquire_task queue=q holder=A", "release q/a token=" + token)) {
      assertThat(List.of(log.ask(before, list), log.ask(list)))
          .allSatisfy(
              page ->
                  assertThat(page.getTasks())
                      .extracting(TaskInfo::getId)
                      .containsExactly("a", "c"));
    }
  }

  @Test
  void aPurgeOfManyTasksGoesOnFromItsCursorAndLeavesOnlyTheRetryMemory() {
    for (int part = 0; part < 3; part++) {
      log.ask("submit queue=q tasks=" + items(1_000, part + "-%d:v"));
    }
    for (int i = 0; i < 3_000; i++) {
      Outcome task = log.ask("acquire_task queue=q holder=" + i);
      log.ask(
          "commit %s token=%s changes=r:v then=finish"
              .formatted(task.getResource(), task.getToken()));
    }

    List<Outcome> pages = pages("purge prefix=q/");
    assertThat(pages).hasSizeGreaterThan(2);
    assertThat(pages.stream().mapToInt(Outcome::getPurged).sum()).isEqualTo(3_000);
    log.pass(0);
    assertThat(tablesInUse()).isSubsetOf('G', 'P', 'B', 'V', 'M', 'T');
  }

  @Test
  void aPageEndsWhenTheReplyIsFullOrTheStepHasReadEnough() {
    long token = log.ask("acquire big holder=A").getToken();
    for (int i = 0; i < 5; i++) {
      log.ask("write big token=%s key=a%s value=%s".formatted(token, i, "v".repeat(400_000)));
    }
    for (int part = 0; part < 5; part++) {
      log.ask(
          "commit big token=%s changes=%s".formatted(token, items(1_000, "b" + part + "-%d:v")));
    }

    assertThat(log.ask("list_entries prefix=big").getEntries()).hasSize(2);
    assertThat(
            pages("list_entries limit=1000").stream()
                .mapToInt(page -> page.getEntries().size())
                .sum())
        .isEqualTo(5_005);
    assertThat(pages("list_entries key=b4-999"))
        .extracting(page -> page.getEntries().size())
        .containsExactly(0, 1);
  }

  @Test
  void manyPagesInOneRequestStillMakeAReplyThatAClientDecodes() {
    log.ask("submit queue=q tasks=" + items(1_000, "%d"));
    List<Command> commands = new ArrayList<>();
    IntStream.range(0, 8)
        .forEach(i -> commands.add(Commands.parse("submit queue=q tasks=" + items(1_000, "%d"))));
    IntStream.range(0, 4)
        .forEach(i -> commands.add(Commands.parse("list_tasks queue=q limit=1000")));

    Reply reply = log.request("many", "", commands).deliveries().get(0).reply();
    assertThat(WireSchema.REPLY.codec().unframe(log.rules().frame(reply))).isEqualTo(reply);
    assertThat(reply.getOutcomes().get(11).getCode()).isEqualTo(Code.TRY_AGAIN);
  }

  @Test
  void aTaskIsNotGrantedIfItsValueHasNoRoomInTheReply() {
    for (String id : List.of("1", "2")) {
      log.ask("submit queue=q tasks=%s:%s".formatted(id, "v".repeat(500_000)));
    }
    String first = "acquire_task queue=q holder=A idempotencyKey=a";
    String second = "acquire_task queue=q holder=B idempotencyKey=b";

    assertThat(log.ask(first, "acquire_task queue=q holder=B").getCode()).isEqualTo(Code.TRY_AGAIN);
    assertThat(log.ask(second).getAttempt()).isEqualTo(1);
    // Both outcomes are remembered, and still do not fit one reply.
    assertThat(log.ask(first, second).getCode()).isEqualTo(Code.TRY_AGAIN);
  }

  @Test
  void aRefusalForWantOfRoomNeitherConfirmsAnOfferNorTakesUpATransfer() {
    String value = "v".repeat(500_000);
    long token = log.ask("acquire big holder=X ttlMs=600000").getToken();
    log.ask("write big token=" + token + " value=" + value);
    log.ask("acquire_task queue=q holder=A waitMs=1000");
    log.ask("submit queue=q tasks=1:" + value + "|maxAttempts=1");

    assertThat(log.ask("read big", "renew queue=q ticket=A").getCode()).isEqualTo(Code.TRY_AGAIN);
    log.pass(60_000);
    assertThat(log.ask("acquire_task queue=q holder=B").getAttempt()).isEqualTo(1);

    log.ask("transfer q/1 holder=C");
    assertThat(log.ask("read big", "acquire_handed holder=C").getCode()).isEqualTo(Code.TRY_AGAIN);
    assertThat(log.ask("acquire_handed holder=C ticket=next").getAttempt()).isEqualTo(1);
    assertThat(log.ask("read big", "acquire_handed holder=C ticket=next").getCode())
        .isEqualTo(Code.TRY_AGAIN);
  }

  @Test
  void anOversizedCommitIsRefusedWhole() {
    long token = log.ask("acquire job holder=A").getToken();
    String commit = "commit job token=" + token + " changes=";

    assertThat(log.ask(commit + items(1_001, "%d:v")).getMessage())
        .contains("at most 1000 changes");
    assertThat(log.ask(commit + items(2, "%d:" + "v".repeat(460_000))).getMessage())
        .contains("900000 bytes");
    assertThat(log.ask(commit + "a:v,b:" + "v".repeat(524_289)))
        .returns(Code.TOO_LARGE, Outcome::getCode)
        .returns(1, Outcome::getChange);
    assertThat(log.ask("list_entries").getEntries()).isEmpty();
  }

  @Test
  void aNamespaceHasABoundedNumberOfQueues() {
    for (int from = 0; from < 100_000; from += 1_000) {
      log.ask(
          IntStream.range(from, from + 1_000)
              .mapToObj(i -> Commands.parse("submit tasks=1 queue=q" + i))
              .toList());
    }
    log.failOver();
    assertThat(log.ask("submit queue=more tasks=1").getCode()).isEqualTo(Code.QUEUE_FULL);

    long token = log.ask("acquire_task queue=q0 holder=A").getToken();
    log.ask("commit q0/1 then=finish token=" + token, "purge q0/1");
    assertThat(log.ask("submit queue=more tasks=1").getAdded()).containsExactly("1");
  }

  private List<Outcome> pages(String text) {
    List<Outcome> pages = new ArrayList<>();
    Command command = Commands.parse(text);
    do {
      pages.add(log.ask(command));
      command.setAfter(pages.get(pages.size() - 1).getNext());
    } while (command.getAfter() != null);
    return pages;
  }

  private Set<Character> tablesInUse() {
    Set<Character> letters = new HashSet<>();
    log.store.scan(
        new byte[0],
        new byte[] {-1},
        (key, row) -> {
          letters.add((char) key[0]);
          return true;
        });
    return letters;
  }

  private static String items(int count, String format) {
    return IntStream.range(0, count).mapToObj(format::formatted).collect(joining(","));
  }
}
