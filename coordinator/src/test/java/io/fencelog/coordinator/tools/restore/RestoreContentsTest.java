package io.fencelog.coordinator.tools.restore;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.fencelog.avro.Command;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.coordinator.rules.MemoryStore;
import io.fencelog.coordinator.rules.State;
import io.fencelog.coordinator.rules.Store;
import io.fencelog.coordinator.rules.Table;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.testing.MemoryLog;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Says what a restore does with each table, so that a new table cannot be forgotten. */
class RestoreContentsTest {
  /** {@link Restore} takes these from the replay itself, which RestoreIT checks. */
  private static final Set<String> RESTORED_AS_SETTINGS = Set.of("genesis", "quotas");

  /** Their rows are dropped, but they change what is restored of other tables. */
  private static final Map<String, String> ONLY_CONSULTED =
      Map.of(
          "progress", "it is a place in the old log, whose clock says what is left of each delay",
          "blocks", "a purge's entries are left out, and a task's cool-down is kept as its delay");

  private static final Set<String> RESTORED =
      Set.of("leases", "ended", "entries", "queues", "tasks", "taskValues", "places");

  private static final Map<String, String> DROPPED =
      Map.of(
          "restore", "the new log records its own restore",
          "versions", "the new log has never been at an earlier rule version",
          "bindings", "the new log binds its own schema ids",
          "waiters", "no lease survives, and so no queue for one",
          "waitTargets", "it belongs to the waiters",
          "endedSubtrees",
              "it only words a refusal, and `ended` has the same token or a higher one",
          "taskWaiters", "their workers ask the new log again",
          "requests", "their outcomes name leases that have ended",
          "tickets", "they were spent on leases of the old log");

  private final MemoryLog log = MemoryLog.withGenesis();

  @Test
  void everyTableIsEitherRestoredOrDroppedForAReason() throws Exception {
    long token = log.ask("acquire ended holder=a").getToken();
    log.ask("write ended value=x token=" + token, "release ended token=" + token);
    log.ask("acquire live holder=a", "acquire live holder=b waitMs=1000");
    fillQueue();
    log.ask("acquire_task queue=empty holder=w waitMs=1000");
    beginPurge();

    List<Command> whole = salvaged(log.store);
    List<String> needed = new ArrayList<>();
    List<String> notSalvaged = new ArrayList<>();
    for (RecordComponent table : State.class.getRecordComponents()) {
      Store lacking = without(table, log.store);
      // Without the rows that an index points to, it fails rather than restores less.
      boolean same = catchThrowable(() -> assertThat(salvaged(lacking)).isEqualTo(whole)) == null;
      (same ? notSalvaged : needed).add(table.getName());
    }

    assertThat(notSalvaged)
        .as(
            "restore a new table in RestoreContents and give it a row here, or say why it is dropped")
        .containsExactlyInAnyOrderElementsOf(
            Stream.concat(RESTORED_AS_SETTINGS.stream(), DROPPED.keySet().stream()).toList());
    assertThat(needed)
        .containsExactlyInAnyOrderElementsOf(
            Stream.concat(RESTORED.stream(), ONLY_CONSULTED.keySet().stream()).toList());
  }

  @Test
  void tasksKeepTheirOrderAttemptsAndDelaysAndTheRunningOnesGoFirst() {
    fillQueue();
    log.ask("acquire job holder=a", "release job ticket=a coolDownMs=9000");
    MemoryLog restored = restore(salvaged(log.store));
    restored.ask("open");

    assertThat(tasks(restored, "ready"))
        .containsExactly("running v 0 null null", "z  0 null null", "a  0 null null");
    assertThat(tasks(restored, "delayed"))
        .containsExactly("cooling  1 w3 4000", "late  0 null 8000");
    for (String ended : List.of("finished", "failed")) {
      String list = "list_tasks queue=q state=" + ended;
      assertThat(restored.ask(list).getTasks()).hasSize(1).isEqualTo(log.ask(list).getTasks());
    }
    assertThat(restored.ask("acquire_task queue=q holder=next").getAttempt()).isEqualTo(1);
    assertThat(restored.ask("purge prefix=q/").getPurged()).isEqualTo(2);
    assertThat(new RestoreContents(new StateQueries(log.store)).lines())
        .contains(
            "Tasks:   7, of which 1 were running and are ready again",
            "Ended:   1 leases and 0 waiters that were live then, and 1 cool-downs");
  }

  /** Leaves readers whose highest token is live, others whose highest has ended, and subtrees. */
  private void share() {
    for (String name : List.of("live", "ended")) {
      for (String holder : List.of("a", "b", "c")) {
        log.ask(
            "acquire %s holder=%s shared=true subtree=%s"
                .formatted(name, holder, holder.equals("a")));
      }
    }
    log.ask("release live ticket=a", "release ended ticket=c");
    long token = log.ask("acquire dir holder=d subtree=true ttlMs=90000 graceMs=0").getToken();
    log.ask("write dir/file value=x token=" + token);
    log.ask("acquire cool holder=e subtree=true", "release cool ticket=e coolDownMs=9000");
    log.ask("acquire_all resources=dir/a,dir/b holder=f waitMs=9000");
  }

  @Test
  void everySharedOrSubtreeLeaseEndsAndEachNameKeepsItsHighestToken() {
    share();
    var before = new StateQueries(log.store);
    List<Command> commands = salvaged(log.store);
    MemoryLog restored = restore(commands);
    restored.ask("open");

    var after = new StateQueries(restored.store);
    long newestReader = before.leasesOn("live").page(2).rows().get(1).value().getToken();
    assertThat(after.endedLease("live").getToken()).isEqualTo(newestReader);
    assertThat(after.endedLease("ended").getToken())
        .isEqualTo(before.endedLease("ended").getToken());
    assertThat(commands).filteredOn(command -> command.getShared() != null).hasSize(4);
    long token = restored.ask("read dir/file").getToken();
    assertThat(token).isEqualTo(after.endedLease("dir").getToken());
    assertThat(restored.ask("write dir/file value=late token=" + token).getKind())
        .isEqualTo(OutcomeKind.REFUSED);
    var salvage = new RestoreContents(before);
    assertThat(salvage.longestTermMs()).isEqualTo(90_000);
    assertThat(String.join("\n", salvage.lines()))
        .contains("tokens of 4 resources", "5 leases and 1 waiters", "1 cool-downs");
  }

  @Test
  void nothingOfAResourceThatIsBeingPurgedComesBack() {
    beginPurge();

    assertThat(new StateQueries(log.store).entries().count(1)).isOne();
    assertThat(salvaged(log.store)).isEmpty();
  }

  @Test
  void aRestoreGoesOnAfterAnyCommandThoughDelaysHaveRunOut() {
    fillQueue();
    share();
    var salvage = new RestoreContents(new StateQueries(log.store));
    List<Command> commands = salvaged(log.store);

    for (int sent = 0; sent <= commands.size(); sent++) {
      MemoryLog restored = restore(commands.subList(0, sent));
      restored.pass(5_000);
      assertThat(salvage.missingFrom(new StateQueries(restored.store)))
          .hasValue(commands.size() - sent);
    }
  }

  @Test
  void aRestoreDoesNotGoOnAfterAnotherTaskOrPastAMissingOne() {
    log.ask("submit queue=q tasks=1:v,2:v");
    var salvage = new RestoreContents(new StateQueries(log.store));
    List<Command> commands = salvaged(log.store);
    commands.get(0).getTask().setValue(UTF_8.encode("other"));

    for (Command only : commands) {
      assertThat(salvage.missingFrom(new StateQueries(restore(List.of(only)).store))).isEmpty();
    }
  }

  /** Leaves tasks in every state, a second after the last of their delays began. */
  private void fillQueue() {
    log.ask(
        "submit queue=q tasks=done,broken|maxAttempts=1,cooling,running:v,z,a,late|delayMs=9000");
    log.ask("commit q/done then=finish token=" + take("w1"));
    log.ask("release q/broken reason=bad token=" + take("w2"));
    log.ask("release q/cooling coolDownMs=5000 token=" + take("w3"));
    take("w4");
    log.brokerTime += 1_000;
    log.tick();
  }

  private long take(String holder) {
    return log.ask("acquire_task queue=q holder=" + holder).getToken();
  }

  /** Purges a resource that has more entries than one step removes. */
  private void beginPurge() {
    long token = log.ask("acquire big holder=p").getToken();
    for (int key = 0; key < 12; key++) {
      log.ask("write big key=%s token=%s value=%s".formatted(key, token, "v".repeat(500_000)));
    }
    log.ask("release big token=" + token, "purge big");
  }

  private static MemoryLog restore(List<Command> commands) {
    var restored = new MemoryLog();
    restored.genesis(1_000, MemoryLog.settings());
    commands.forEach(
        command -> assertThat(restored.ask(command).getKind()).isEqualTo(OutcomeKind.APPLIED));
    return restored;
  }

  private static Stream<String> tasks(MemoryLog log, String state) {
    return log.ask("list_tasks queue=q state=" + state).getTasks().stream()
        .map(
            task ->
                "%s %s %s %s %s"
                    .formatted(
                        task.getId(),
                        UTF_8.decode(task.getValue()),
                        task.getAttempts(),
                        task.getHolder(),
                        task.getDelayMs()));
  }

  private static List<Command> salvaged(Store store) {
    var commands = new ArrayList<Command>();
    new RestoreContents(new StateQueries(store)).forEach(commands::add);
    return commands;
  }

  /** A copy of a store in which one table is empty. */
  private static Store without(RecordComponent table, MemoryStore store) throws Exception {
    MemoryStore copy = store.copy();
    var eraser =
        new Store() {
          @Override
          public void scan(byte[] from, byte[] to, BiPredicate<byte[], byte[]> visitor) {
            store.scan(
                from,
                to,
                (key, row) -> {
                  copy.delete(key);
                  return true;
                });
          }

          @Override
          public byte[] get(byte[] key) {
            throw new UnsupportedOperationException();
          }

          @Override
          public void put(byte[] key, byte[] value) {
            throw new UnsupportedOperationException();
          }

          @Override
          public void delete(byte[] key) {
            throw new UnsupportedOperationException();
          }
        };
    ((Table<?>) table.getAccessor().invoke(State.in(eraser))).forEach((key, row) -> {});
    return copy;
  }
}
