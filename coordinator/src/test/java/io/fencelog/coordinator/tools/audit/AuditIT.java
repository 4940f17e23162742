package io.fencelog.coordinator.tools.audit;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.avro.Write;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.Records;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.admin.Changelog;
import io.fencelog.schemas.WireSchema;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class AuditIT {
  private final Cluster cluster = TestKafka.newNamespace();
  private final WireClient client = new WireClient(cluster);
  private final String writes = cluster.namespace().writes();
  private long token;

  @BeforeEach
  void acceptOneWrite() {
    try (var unused = Coordinator.start(cluster, TestKafka.newFolder(), SchemaSource.NONE)) {
      token = client.ask("acquire job holder=A ttlMs=600000").getToken();
      client.ask("write job value=honest token=" + token);
    }
  }

  @AfterEach
  void close() {
    client.close();
  }

  @Test
  void commandsThatAwaitACoordinatorAreNoDifferenceButAForgedWriteIs() {
    assertThat(Audit.run(cluster).lines().get(0)).contains("1 writes and 1 events match");

    client.send(WireClient.framed("write job value=pending token=" + token));
    Report pending = Audit.run(cluster);
    assertThat(pending.passed()).isTrue();
    assertThat(pending.lines()).anyMatch(line -> line.contains("yet to commit the last 1"));

    forge();
    Report forged = Audit.run(cluster);
    assertThat(forged.passed()).isFalse();
    assertThat(String.join("\n", forged.lines()))
        .contains(writes + " differs at offset", "pending", "forged");
  }

  @Test
  void anExtraWriteFailsAndOneThatRetentionDeletedDoesNot() {
    forge();
    Report extra = Audit.run(cluster);
    assertThat(extra.passed()).isFalse();
    assertThat(String.join("\n", extra.lines())).contains("an extra record", "forged");

    try (Admin admin = cluster.admin()) {
      var all = RecordsToDelete.beforeOffset(cluster.endOffset(admin, writes));
      cluster.await(admin.deleteRecords(Map.of(new TopicPartition(writes, 0), all)).all());
    }
    Report emptied = Audit.run(cluster);
    assertThat(emptied.passed()).as(emptied.toString()).isTrue();
    assertThat(String.join("\n", emptied.lines())).contains("Missing:  1 records of " + writes);
  }

  @Test
  void aLostWriteFailsEvenIfTheChangelogAndThenTheGroupAreLostToo() {
    try (Admin admin = cluster.admin()) {
      List<String> lost = List.of(writes, cluster.changelog());
      cluster.await(admin.deleteTopics(lost).all());
      await().until(() -> lost.stream().allMatch(it -> cluster.describe(admin, it).isEmpty()));
      cluster.await(admin.createTopics(List.of(new NewTopic(writes, 1, (short) 1))).all());
      await().until(() -> cluster.describe(admin, writes).isPresent());
      assertLacksTheWrite("Source:   Kafka\n");

      await()
          .atMost(Duration.ofMinutes(1))
          .ignoreExceptions()
          .untilAsserted(
              () ->
                  cluster.await(
                      admin.deleteConsumerGroups(List.of(cluster.applicationId())).all()));
      assertLacksTheWrite("has lost the changelog");

      // A coordinator that starts makes the topic again, and may stop before it commits.
      Changelog.create(cluster, admin, 1);
      assertLacksTheWrite("has lost the changelog");
    }
  }

  private void assertLacksTheWrite(String source) {
    Report report = Audit.run(cluster);
    assertThat(report.passed()).as(report.toString()).isFalse();
    assertThat(String.join("\n", report.lines())).contains(source, "lacks a record", "honest");
  }

  private void forge() {
    Write write = client.committed(writes, WireSchema.WRITE).get(0);
    write.setValue(ByteBuffer.wrap("forged".getBytes(UTF_8)));
    client.produce(writes, Records.key(write), WireSchema.WRITE.frame(MemoryLog.settings(), write));
  }
}
