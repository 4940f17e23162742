package io.fencelog.coordinator.tools.backup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.admin.Init;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.coordinator.tools.replay.KafkaSource;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.RecordedLog;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.coordinator.tools.replay.Topic;
import io.fencelog.coordinator.tools.restore.Restore;
import io.fencelog.schemas.SchemaIds;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.FutureTask;
import org.junit.jupiter.api.Test;

/** Going back to a position, as after a record that no coordinator can decide. */
class RestoreUntilIT {
  private final Cluster target = TestKafka.unusedNamespace();
  private final Path folder = TestKafka.newFolder();
  private final List<String> warnings = new CopyOnWriteArrayList<>();

  @Test
  void aLogWithAnUndecidableRecordIsSavedWholeAndRestoredUpToIt() throws Exception {
    Cluster cluster = TestKafka.newNamespace();
    try (var client = new WireClient(cluster);
        var backup = Backup.open(cluster, folder, Meter.NONE, warnings::add)) {
      backup.run(Meter.NONE);
      var following = new FutureTask<>(() -> FollowLoop.run(backup, Duration.ofMillis(20)), true);
      var follower = new Thread(following);
      follower.start();
      try {
        client.send(WireClient.framed("acquire job holder=A", "write job value=kept token=1"));
        var unknown = MemoryLog.settings();
        unknown.setRuleVersion(99);
        client.switchTo(unknown);
        await().atMost(Duration.ofMinutes(1)).until(() -> !warnings.isEmpty());
        client.send(WireClient.framed("write job value=dropped token=1"));
        await().atMost(Duration.ofMinutes(1)).until(() -> open().end(Topic.COMMANDS) == 4);
      } finally {
        follower.interrupt();
        following.get();
      }
    }
    assertThat(warnings).singleElement().asString().contains("position 2", "--until 1`");
    try (var backup = Backup.open(cluster, folder, Meter.NONE, warnings::add)) {
      assertThat(String.join("\n", backup.run(Meter.NONE)))
          .contains("holds 4 records", "all verified", "cannot be replayed", "rule version 99");
    }
    assertThat(open().report(Meter.NONE)).last().asString().contains("--until 1`");
    assertThat(Audit.run(open(), List.of(), Meter.NONE).lines())
        .last()
        .asString()
        .contains("FAILED", "--until 1`");
    assertThat(Trim.run(cluster, open(), new Trim.Options(false, false), Meter.NONE))
        .anyMatch(line -> line.contains("--until 1`"));

    assertThatThrownBy(() -> restore(OptionalLong.empty())).hasMessageContaining("--until 1`");
    assertThatThrownBy(() -> restore(OptionalLong.of(2))).hasMessageContaining("--until 1`");
    assertThat(restore(OptionalLong.of(1))).contains("after position 1 ", "positions 2 to 3");
    assertRestored("kept", 3);
  }

  /** The positions are ahead of the clock, so only the log can give a base that is high enough. */
  @Test
  void aLaterSnapshotIsPassedOverAndLaterTokensStillCount() throws IOException {
    long base = 8_000_000_000_000_000L;
    var log = new RecordedLog(base);
    log.time = System.currentTimeMillis();
    log.append(request(log, 1, "open waitMs=0"));
    String write = "write job token=" + (base + 2) + " value=";
    log.append(request(log, 2, "acquire job holder=A"));
    log.append(request(log, 3, write + "kept"));
    log.append(request(log, 4, write + "dropped"));
    long far = 10_000_000_000L;
    log.append(request(log, far, "acquire late holder=B"));
    SavedLog.write(log, Files.createDirectories(folder));

    for (long outside : List.of(base - 1, base + far + 1)) {
      assertThatThrownBy(() -> restore(OptionalLong.of(outside)))
          .hasMessageContaining("runs from position %s to %s", base, base + far);
    }
    assertThatThrownBy(() -> restore(OptionalLong.of(base))).hasMessageContaining("not open yet");
    assertThat(Init.usedTopics(target)).isEmpty();

    restore(OptionalLong.of(base + 3));
    assertRestored("kept", base + far);
  }

  private static LogRecord request(RecordedLog log, long offset, String command) {
    byte[] id = ("r" + offset).getBytes(UTF_8);
    return new LogRecord(offset, log.time, id, Map.of(), WireClient.framed(command));
  }

  private void assertRestored(String value, long lastPosition) {
    try (var kafka = KafkaSource.open(target);
        var replay = new Replay()) {
      replay.catchUp(kafka, Meter.NONE);
      assertThat(replay.state().entry("job", "").getValue()).isEqualTo(UTF_8.encode(value));
      assertThat(replay.genesis().orElseThrow().getBase()).isGreaterThan(lastPosition);
    }
  }

  private String restore(OptionalLong until) {
    var options =
        new Restore.Options(until, Duration.ZERO, false, OptionalInt.empty(), SchemaIds.BUILT_IN);
    return String.join("\n", Restore.run(target, open(), options, Meter.NONE));
  }

  private BackupFolder open() {
    return BackupFolder.open(folder, Meter.NONE);
  }
}
