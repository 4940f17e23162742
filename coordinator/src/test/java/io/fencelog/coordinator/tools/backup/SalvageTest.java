package io.fencelog.coordinator.tools.backup;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Command;
import io.fencelog.coordinator.rules.State;
import io.fencelog.coordinator.rules.Store;
import io.fencelog.coordinator.rules.Table;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.coordinator.testing.MemoryStore;
import java.lang.reflect.RecordComponent;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.BiPredicate;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;

/** Says what a restore does with each table, so that a new table cannot be forgotten. */
class SalvageTest {
  /** {@link Restore} takes these from the replay itself, which RestoreIT checks. */
  private static final Set<String> RESTORED_AS_SETTINGS = Set.of("genesis", "quotas");

  private static final Map<String, String> DROPPED =
      Map.of(
          "progress", "it is a place in the old log",
          "restore", "the new log records its own restore",
          "versions", "the new log has never been at an earlier rule version",
          "bindings", "the new log binds its own schema ids",
          "waiters", "no lease survives, and so no queue for one",
          "requests", "their outcomes name leases that have ended",
          "tickets", "they were spent on leases of the old log");

  @Test
  void everyTableIsEitherRestoredOrDroppedForAReason() throws Exception {
    var log = MemoryLog.withGenesis();
    long token = log.ask("acquire ended holder=a").getToken();
    log.ask("write ended value=x token=" + token, "release ended token=" + token);
    log.ask("acquire live holder=a", "acquire live holder=b waitMs=1000");

    List<String> notSalvaged = new ArrayList<>();
    for (RecordComponent table : State.class.getRecordComponents()) {
      if (salvaged(without(table, log.store)).equals(salvaged(log.store))) {
        notSalvaged.add(table.getName());
      }
    }
    assertThat(notSalvaged)
        .as("restore a new table in Salvage and give it a row here, or say why it is dropped")
        .containsExactlyInAnyOrderElementsOf(
            Stream.concat(RESTORED_AS_SETTINGS.stream(), DROPPED.keySet().stream()).toList());
  }

  private static List<Command> salvaged(Store store) {
    var commands = new ArrayList<Command>();
    new Salvage(new StateQueries(store)).forEach(commands::add);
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
