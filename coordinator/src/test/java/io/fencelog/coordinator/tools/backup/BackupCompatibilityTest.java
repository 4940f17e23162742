package io.fencelog.coordinator.tools.backup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Code;
import io.fencelog.avro.Reply;
import io.fencelog.coordinator.compatibility.Released;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.RecordedLog;
import io.fencelog.coordinator.tools.replay.Replay;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/**
 * A backup that a release wrote. Its snapshot has the rows of a coordinator's changelog, so this
 * also stands for the state that an upgraded coordinator takes over.
 */
class BackupCompatibilityTest {
  private static final Path FOLDER = Released.path("backup-1");
  private static final String FIRST_WRITE = "write job token=1 key=k value=first";

  @BeforeAll
  static void recordIfMissing() throws IOException {
    if (!Released.RECORDING || Files.exists(FOLDER)) {
      return;
    }
    var log = new RecordedLog(0);
    log.ask("acquire job holder=A");
    log.askAs("first", "", FIRST_WRITE);
    log.ask("write job token=1 key=gone value=x", "delete job token=1 key=gone");
    log.ask("acquire job holder=B waitMs=60000");
    log.ask("acquire old holder=C");
    log.ask("revoke old", "write old token=5 value=late");
    log.ask("release old ticket=withdrawn");

    SavedLog.write(log, Files.createDirectory(FOLDER));
  }

  @Test
  void itPassesTheAudit() {
    assertThat(Audit.run(BackupFolder.open(FOLDER, Meter.NONE), List.of(), Meter.NONE).lines())
        .contains("Snapshot: matches the replay at offset 7", "The audit passed.");
  }

  @Test
  void theRulesGoOnFromItsSnapshot() {
    try (Replay state = BackupFolder.open(FOLDER, Meter.NONE).fromSnapshot()) {
      assertThat(ask(state, "first", FIRST_WRITE).getRepeat()).isTrue();
      assertThat(ask(state, "a", "read job key=k").getOutcomes().get(0).getValue())
          .isEqualTo(UTF_8.encode("first"));
      assertThat(
              ask(state, "b", "write job token=1 key=gone value=y")
                  .getOutcomes()
                  .get(0)
                  .getVersion())
          .isEqualTo(3);
      assertThat(ask(state, "c", "renew old token=5").getOutcomes().get(0).getCode())
          .isEqualTo(Code.LEASE_ENDED);
      assertThat(ask(state, "d", "acquire old holder=withdrawn").getOutcomes().get(0).getCode())
          .isEqualTo(Code.LEASE_ENDED);
      ask(state, "e", "release job token=1");
      assertThat(ask(state, "f", "inspect job").getOutcomes().get(0).getHolder()).isEqualTo("B");
    }
  }

  private static Reply ask(Replay state, String id, String command) {
    long time = state.progress().orElseThrow().getAppendTime();
    byte[] value = MemoryLog.framed("", List.of(Commands.parse(command)));
    var record = new LogRecord(state.nextOffset(), time, id.getBytes(UTF_8), Map.of(), value);
    return state.apply(record).deliveries().get(0).reply();
  }
}
