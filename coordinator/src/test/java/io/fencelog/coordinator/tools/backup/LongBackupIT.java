package io.fencelog.coordinator.tools.backup;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.coordinator.tools.audit.Report;
import io.fencelog.coordinator.tools.replay.Cursor;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.coordinator.tools.replay.Topic;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import org.apache.kafka.clients.producer.ProducerConfig;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;

/** What only a long log brings about, at the real thresholds. No coordinator runs. */
class LongBackupIT {
  private static final int LARGE_RECORDS = 520;
  private static final int SMALL_RECORDS = 1_000_001;

  private final Cluster cluster = TestKafka.newNamespace();
  private final Path folder = TestKafka.newFolder();

  @Test
  void aFollowerStartsANewFileAndMakesASnapshotWhileItGoesOnSaving() throws Exception {
    try (var backup = Backup.open(cluster, folder, Meter.NONE, Assertions::fail)) {
      backup.run(Meter.NONE);
      long start = saved().end(Topic.COMMANDS);
      var following = new FutureTask<>(() -> FollowLoop.run(backup, Duration.ofMillis(100)), true);
      var follower = new Thread(following);
      follower.start();
      try {
        append(1, "acquire job holder=A ttlMs=3600000");
        append(LARGE_RECORDS, "write job token=" + start + " value=" + "x".repeat(520_000));
        append(SMALL_RECORDS, "tick");
        awaitOrFail(following, () -> snapshotOffset() >= 1_000_000);
        append(1, "write job value=last token=" + start);
        long end = start + LARGE_RECORDS + SMALL_RECORDS + 2;
        awaitOrFail(following, () -> saved().end(Topic.COMMANDS) == end);
      } finally {
        follower.interrupt();
        following.get();
      }
    }

    BackupFolder backup = BackupFolder.open(folder, Meter.NONE);
    List<Part> files = backup.manifest().parts(Topic.COMMANDS);
    assertThat(files).as("the first run's, a full one, and its successor").hasSize(3);
    long seam = files.get(1).lastOffset();
    try (Cursor across = backup.read(Topic.COMMANDS, seam, seam + 2)) {
      assertThat(across.next().offset()).isEqualTo(seam);
      assertThat(across.next().offset()).isEqualTo(seam + 1);
      assertThat(across.next()).isNull();
    }
    assertThat(backup.records(Topic.COMMANDS)).isEqualTo(backup.end(Topic.COMMANDS));

    Report report = Audit.run(backup, List.of(), Meter.NONE);
    assertThat(report.lines())
        .contains(
            "Snapshot: matches the replay at offset " + snapshotOffset(), "The audit passed.");
    try (Replay replay = backup.fromSnapshot()) {
      replay.catchUp(backup, Meter.NONE);
      assertThat(replay.state().entry("job", "").getVersion()).isEqualTo(LARGE_RECORDS + 1);
    }
  }

  private static void awaitOrFail(FutureTask<?> following, Callable<Boolean> condition) {
    await().atMost(Duration.ofMinutes(10)).failFast(following::isDone).until(condition);
  }

  private BackupFolder saved() {
    return new BackupFolder(folder, Manifest.read(folder));
  }

  private long snapshotOffset() {
    return saved().manifest().snapshot().orElseThrow().lastOffset();
  }

  private void append(int times, String command) {
    byte[] request = WireClient.framed(command);
    var batching =
        Map.of(ProducerConfig.LINGER_MS_CONFIG, 50, ProducerConfig.BATCH_SIZE_CONFIG, 512 << 10);
    try (var producer = cluster.producer(batching)) {
      for (int i = 0; i < times; i++) {
        byte[] id = command.equals("tick") ? null : UUID.randomUUID().toString().getBytes(UTF_8);
        // One that is lost shows in the offsets.
        var unused =
            producer.send(new ProducerRecord<>(cluster.namespace().commands(), 0, id, request));
      }
    }
  }
}
