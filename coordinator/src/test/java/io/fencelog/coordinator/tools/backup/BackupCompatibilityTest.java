package io.fencelog.coordinator.tools.backup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Quotas;
import io.fencelog.avro.Reply;
import io.fencelog.avro.TaskCounts;
import io.fencelog.avro.TaskInfo;
import io.fencelog.coordinator.compatibility.Released;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.coordinator.tools.audit.Report;
import io.fencelog.coordinator.tools.replay.Gap;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.RecordedLog;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.coordinator.tools.replay.Topic;
import io.fencelog.schemas.RuleVersion;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.TreeSet;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * The backups that releases wrote. A snapshot has the rows of a coordinator's changelog, so these
 * also stand for the state that an upgraded coordinator takes over.
 */
class BackupCompatibilityTest {
  private static final Path FOLDER = Released.path("backup-1");
  private static final Path VERSION_2 = Released.path("0.2.0/backup-2");
  private static final String KEYED_SUBMIT =
      "submit queue=q tasks=done,failed|maxAttempts=1,running:v,ready:w,delayed|delayMs=60000 idempotencyKey=once";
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

  /** A log that has switched to rule version 2, with a row in each table that the version added. */
  @BeforeAll
  static void recordVersion2IfMissing() throws IOException {
    if (!Released.RECORDING || Files.exists(VERSION_2)) {
      return;
    }
    var log = new RecordedLog(0, RuleVersion.V1);
    log.ask("acquire job holder=A");
    log.switchToNewest();
    log.ask("acquire doc holder=R shared=true");
    log.ask("acquire doc holder=S shared=true");
    log.ask("acquire dir holder=T subtree=true");
    log.ask("write dir/file token=5 value=x");
    log.ask("acquire_all resources=dir/a,other holder=W waitMs=60000");
    log.ask("acquire cool holder=C subtree=true");
    log.ask("release cool token=8 coolDownMs=60000");
    log.ask(KEYED_SUBMIT);
    log.ask("acquire_task queue=q holder=D");
    log.ask("commit q/done token=11 changes=result:ok then=finish");
    log.ask("acquire_task queue=q holder=F");
    log.ask("release q/failed token=13 reason=broken");
    log.ask("acquire_task queue=q holder=G");
    log.ask("acquire_task queue=empty holder=I waitMs=60000");
    log.ask("release doc token=3");
    Command configure = Commands.parse("configure");
    configure.setQuotas(new Quotas(500, 50));
    byte[] value = MemoryLog.framed("", List.of(configure));
    log.append(
        new LogRecord(log.commands.size(), log.time, "quotas".getBytes(UTF_8), Map.of(), value));
    log.delete(Topic.EVENTS, 2, 4);

    SavedLog.write(log, Files.createDirectories(VERSION_2));
  }

  /** During an upgrade, a writer must be able to shut out one of the other release. */
  @Test
  void aWritersSubfolderKeepsItsName(@TempDir Path shared) throws IOException {
    Path earlier = Files.createDirectory(shared.resolve(".writer-earlier"));

    try (var unused = WriterFence.take(shared)) {
      assertThat(earlier).doesNotExist();
      assertThat(Backup.list(shared)).singleElement().asString().startsWith(".writer-");
    }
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

  @Test
  void oneOfFormat2KeepsItsGapAndPassesTheAudit() throws IOException {
    var backup = BackupFolder.open(VERSION_2, Meter.NONE);

    assertThat(Files.readString(VERSION_2.resolve(Manifest.FILE)))
        .contains("\"fencelogBackup\" : 2");
    assertThat(backup.gaps(Topic.EVENTS)).containsExactly(new Gap(Topic.EVENTS, 2, 4));
    Report report = Audit.run(backup, List.of(), Meter.NONE);
    assertThat(report.lines()).contains("Snapshot: matches the replay at offset 18");
    assertThat(report.passed()).isTrue();
  }

  @Test
  void theRulesGoOnFromASnapshotOfVersion2() {
    try (Replay state = BackupFolder.open(VERSION_2, Meter.NONE).fromSnapshot()) {
      var tables = new TreeSet<String>();
      state.forEachRow((key, row) -> tables.add(new String(key, 0, 1, UTF_8)));
      assertThat(String.join("", tables)).isEqualTo("ABCDEGHIKLMPQTUVWXY");
      assertThat(state.quotas()).isEqualTo(new Quotas(500, 50));

      assertThat(answer(state, "renew doc token=4").getShared()).isTrue();
      assertThat(answer(state, "renew doc token=3").getCause()).isEqualTo(Cause.RELEASED);
      assertThat(answer(state, "write dir/file token=5 value=y").getVersion()).isEqualTo(2);
      assertThat(answer(state, "acquire cool/a holder=B").getHolder()).isEqualTo("(cool-down)");
      assertThat(answer(state, "write cool/a token=8 value=x").getCode())
          .isEqualTo(Code.LEASE_ENDED);
      answer(state, "release dir token=5");
      assertThat(answer(state, "inspect other").getHolder()).isEqualTo("W");

      assertThat(answer(state, KEYED_SUBMIT).getFirstPosition()).isEqualTo(10);
      assertThat(answer(state, "list_tasks queue=q").getCounts())
          .isEqualTo(new TaskCounts(1L, 1L, 1L, 1L, 1L));
      assertThat(answer(state, "list_tasks queue=q state=failed").getTasks())
          .extracting(TaskInfo::getReason)
          .containsExactly("broken");
      assertThat(answer(state, "acquire_task queue=q holder=H").getValue())
          .isEqualTo(UTF_8.encode("w"));
      assertThat(answer(state, "commit q/running token=15 then=finish").getKind())
          .isEqualTo(OutcomeKind.COMMITTED);
      answer(state, "submit queue=empty tasks=first");
      assertThat(answer(state, "inspect empty/first").getHolder()).isEqualTo("I");
    }
  }

  private static Outcome answer(Replay state, String command) {
    return ask(state, "new" + state.nextOffset(), command).getOutcomes().get(0);
  }

  private static Reply ask(Replay state, String id, String command) {
    long time = state.progress().orElseThrow().getAppendTime();
    byte[] value = MemoryLog.framed("", List.of(Commands.parse(command)));
    var record = new LogRecord(state.nextOffset(), time, id.getBytes(UTF_8), Map.of(), value);
    return state.apply(record).deliveries().get(0).reply();
  }
}
