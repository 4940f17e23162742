package io.fencelog.coordinator.tools.backup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.coordinator.tools.audit.Report;
import io.fencelog.coordinator.tools.replay.Cursor;
import io.fencelog.coordinator.tools.replay.Gap;
import io.fencelog.coordinator.tools.replay.KafkaSource;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Source;
import io.fencelog.coordinator.tools.replay.Topic;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;

/** Retention on the output topics. Deleting records moves a topic's start just as it does. */
@Execution(CONCURRENT)
class RetentionIT {
  private final Cluster cluster = TestKafka.newNamespace();
  private final String writes = cluster.namespace().writes();
  private final Path folder = TestKafka.newFolder();
  private final List<String> warnings = new ArrayList<>();
  private final WireClient client = new WireClient(cluster);
  private final Admin admin = cluster.admin();
  private final Coordinator coordinator =
      Coordinator.start(cluster, TestKafka.newFolder(), SchemaSource.NONE);
  private final long token = client.ask("acquire job holder=A ttlMs=600000").getToken();

  @AfterEach
  void close() {
    coordinator.close();
    admin.close();
    client.close();
  }

  @Test
  void aBackupRecordsWhatRetentionTookFirstAndNothingElse() {
    write();
    backUp();
    emptyWrites();
    assertThat(backUp()).as("only a commit marker was unsaved").contains("all verified");
    assertThat(warnings).isEmpty();

    write();
    write();
    emptyWrites();
    assertThat(trim(new Trim.Options(false, true))).contains("lacks offsets 1 to 5 of " + writes);
    assertThat(backUp()).contains("lacks offsets 1 to 5 of " + writes).doesNotContain("all verif");
    assertThat(warnings).singleElement().asString().contains("lacks offsets 1 to 5");
    assertPasses(open(), "1 writes and 1 events match", "Missing:  2 records of " + writes);

    write();
    write();
    assertThat(backUp()).contains("3 writes", "lacks offsets 1 to 5");
    assertPasses(open(), "3 writes and 1 events match", "Missing:  2 records");
    assertPasses(KafkaSource.open(cluster), "2 writes and 1 events match", "Missing:  3 records");

    write();
    assertThat(trim(new Trim.Options(false, false))).contains("Deleted", "lacks offsets 1 to 5");
    assertThat(writesStart()).isEqualTo(6);
    assertThat(trim(new Trim.Options(true, true))).contains("Would delete 1 records of " + writes);
    assertThat(writesStart()).isEqualTo(6);
    trim(new Trim.Options(true, false));
    assertThat(writesStart()).as("the last that is saved").isEqualTo(8);
    assertPasses(open().followedBy(cluster), "4 writes and 1 events match", "Missing:  2 records");
    assertThat(backUp()).contains("4 writes");
    assertThat(open().gaps(Topic.WRITES)).containsExactly(new Gap(Topic.WRITES, 1, 6));
  }

  @Test
  void retentionMayOvertakeAReader() {
    write();
    try (var kafka = KafkaSource.open(cluster)) {
      emptyWrites();
      try (Cursor records = kafka.read(Topic.WRITES)) {
        assertThat(records.next()).isNull();
      }
      assertThat(kafka.gaps(Topic.WRITES)).containsExactly(new Gap(Topic.WRITES, 0, 2));
    }
  }

  /** Each write is a transaction, and so takes up two offsets. */
  private void write() {
    long end = cluster.endOffset(admin, writes);
    client.ask("write job value=x token=" + token);
    long offset = cluster.endOffset(admin, cluster.namespace().commands()) - 1;
    try (var kafka = KafkaSource.open(cluster)) {
      await()
          .atMost(Duration.ofMinutes(1))
          .until(
              () -> {
                kafka.refresh();
                return kafka.committed() >= offset && kafka.end(Topic.WRITES) == end + 2;
              });
    }
  }

  private void emptyWrites() {
    var all = RecordsToDelete.beforeOffset(cluster.endOffset(admin, writes));
    cluster.await(admin.deleteRecords(Map.of(new TopicPartition(writes, 0), all)).all());
  }

  private long writesStart() {
    try (var kafka = KafkaSource.open(cluster)) {
      return kafka.start(Topic.WRITES);
    }
  }

  private static void assertPasses(Source source, String... words) {
    try (source) {
      Report report = Audit.run(source, List.of(), Meter.NONE);
      assertThat(String.join("\n", report.lines())).contains(words).endsWith("The audit passed.");
    }
  }

  private String backUp() {
    try (var backup = Backup.open(cluster, folder, Meter.NONE, warnings::add)) {
      return String.join("\n", backup.run(Meter.NONE));
    }
  }

  private String trim(Trim.Options options) {
    return String.join("\n", Trim.run(cluster, open(), options, Meter.NONE));
  }

  private BackupFolder open() {
    return BackupFolder.open(folder, Meter.NONE);
  }
}
