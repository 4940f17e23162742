package io.fencelog.coordinator.streams;

import static io.fencelog.schemas.RuleVersion.V1;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.TopicAdmin;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.WireSchema;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.Predicate;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.OffsetSpec;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

@Execution(CONCURRENT)
class CoordinatorIT {
  private final Cluster cluster = TestKafka.newNamespace();
  private final WireClient client = new WireClient(cluster);
  private final Path stateDir = TestKafka.newFolder();

  @AfterEach
  void close() {
    client.close();
  }

  private Coordinator start() {
    return Coordinator.start(cluster, stateDir, SchemaSource.NONE);
  }

  @Test
  void ticksHandAnAbandonedLeaseToItsWaiterWithNoOtherTraffic() {
    try (var coordinator = start()) {
      // One request, so that the waiter is queued however slow the machine is.
      long a =
          client
              .ask(
                  WireClient.framed(
                      "acquire job holder=A ttlMs=1200 graceMs=300",
                      "acquire job holder=B waitMs=60000"))
              .getToken();

      Outcome offer = client.await(notice(OutcomeKind.OFFERED)).getOutcomes().get(0);

      assertThat(offer.getToken()).isGreaterThan(a);
      assertThat(client.await(notice(OutcomeKind.ENDED)).getOutcomes().get(0).getCause())
          .isEqualTo(Cause.EXPIRED);
      assertThat(client.ask("write job value=x token=" + a).getCode()).isEqualTo(Code.STALE_TOKEN);
      assertThat(coordinator.active()).isTrue();
    }
    assertThat(Audit.run(cluster).passed()).isTrue();
  }

  private static Predicate<Reply> notice(OutcomeKind kind) {
    return reply -> reply.getRequestId() == null && reply.getOutcomes().get(0).getKind() == kind;
  }

  @Test
  void badRecordsAreRefusedAndTheLargestValuesPass() {
    try (var unused = start()) {
      assertThat(client.ask((byte[]) null).getCode()).isEqualTo(Code.MALFORMED);
      assertThat(client.ask(new byte[] {7, 7, 7, 7, 7, 7}).getCode()).isEqualTo(Code.MALFORMED);
      long token = client.ask("acquire job holder=A").getToken();
      String write = "write job token=" + token + " value=" + "x".repeat(512 * 1024);

      assertThat(client.ask(write + "x").getCode()).isEqualTo(Code.TOO_LARGE);
      assertThat(client.ask(write).getVersion()).isEqualTo(1);
      assertThat(client.ask("read job").getValue().remaining()).isEqualTo(512 * 1024);
    }
    assertThat(writes()).hasSize(1);
  }

  @Test
  void aReplyPartitionThatWasAddedIsSoonUsed() throws Exception {
    String replies = cluster.namespace().replies();
    var request =
        new ProducerRecord<>(
            cluster.namespace().commands(), "id".getBytes(UTF_8), WireClient.framed("inspect job"));
    request.headers().add(Protocol.REPLY_PARTITION_HEADER, "16".getBytes(UTF_8));
    try (var unused = start();
        var admin = cluster.admin();
        var producer = cluster.producer(Map.of())) {
      client.ask("inspect job");
      admin.createPartitions(Map.of(replies, NewPartitions.increaseTo(17))).all().get();
      var added = new TopicPartition(replies, 16);

      await()
          .atMost(Duration.ofMinutes(1))
          .ignoreExceptions()
          .until(
              () -> {
                producer.send(request).get();
                var ends = admin.listOffsets(Map.of(added, OffsetSpec.latest()));
                return ends.partitionResult(added).get().offset() > 0;
              });
    }
  }

  @Test
  void aNewSchemaIdIsBoundOnceTheRegistryAnswers() {
    var registryUp = new AtomicBoolean();
    SchemaSource registry =
        id -> {
          if (!registryUp.get()) {
            throw new IllegalStateException("the registry is down");
          }
          return Optional.of(WireSchema.REQUEST.at(V1).text());
        };
    byte[] request = WireClient.framed("acquire job holder=A");
    ByteBuffer.wrap(request).putInt(1, 77);

    try (var coordinator = Coordinator.start(cluster, stateDir, registry)) {
      assertThat(client.ask(request).getCode()).isEqualTo(Code.UNKNOWN_SCHEMA);
      assertThat(client.ask("acquire other holder=A").getKind()).isEqualTo(OutcomeKind.GRANTED);

      registryUp.set(true);
      await().atMost(1, MINUTES).until(() -> client.ask(request).getKind() == OutcomeKind.GRANTED);
      assertThat(coordinator.view().schemas()).containsKey(77);
    }
    assertThat(Audit.run(cluster).passed()).isTrue();
  }

  @Test
  void theStandbyTakesOverWithEveryLeaseAndWaiter() {
    var first = start();
    try (first) {
      long token = client.ask("acquire job holder=A ttlMs=600000").getToken();
      try (var second = Coordinator.start(cluster, TestKafka.newFolder(), SchemaSource.NONE)) {
        await().atMost(1, MINUTES).until(() -> first.view().settings().isPresent());
        await().atMost(1, MINUTES).until(() -> second.view().settings().isPresent());
        client.ask("acquire job holder=B waitMs=600000");

        (first.active() ? first : second).close();

        assertThat(client.ask("renew job ticket=B").getKind()).isEqualTo(OutcomeKind.QUEUED);
        assertThat(client.ask("release job token=" + token).getKind())
            .isEqualTo(OutcomeKind.RELEASED);
        assertThat(client.ask("renew job ticket=B").getToken()).isGreaterThan(token);
      }
    }
    assertThat(Audit.run(cluster).passed()).isTrue();
  }

  @Test
  void theGroupsOffsetsNeitherRepeatNorSkipARecord() {
    long token;
    try (var unused = start()) {
      token = client.ask("acquire job holder=A ttlMs=600000").getToken();
      client.ask("write job value=1 token=" + token);
    }
    var log = new TopicPartition(cluster.namespace().commands(), 0);
    try (Admin admin = cluster.admin()) {
      cluster.await(admin.deleteConsumerGroups(List.of(cluster.applicationId())).all());
      try (var unused = start()) {
        assertThat(client.ask("write job value=2 token=" + token).getVersion()).isEqualTo(2);
      }

      client.send(WireClient.framed("write job value=3 token=" + token));
      var pastIt = new OffsetAndMetadata(cluster.endOffset(admin, log.topic()));
      cluster.await(
          admin.alterConsumerGroupOffsets(cluster.applicationId(), Map.of(log, pastIt)).all());
      try (var unused = start()) {
        assertThat(client.ask("write job value=4 token=" + token).getVersion()).isEqualTo(4);
      }
    }
    assertThat(writes()).extracting(Write::getVersion).containsExactly(1L, 2L, 3L, 4L);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void aDeletedChangelogIsRebuiltFromTheLogAndNothingIsPublishedTwice(boolean strayRecords) {
    long token;
    try (var unused = start()) {
      token = client.ask("acquire job holder=A ttlMs=600000").getToken();
      client.ask("write job value=1 token=" + token);
    }
    if (strayRecords) {
      client.produce(cluster.namespace().events(), new byte[] {1}, new byte[] {'?'});
      client.produce(cluster.namespace().events(), new byte[] {2}, null);
    }
    new TopicAdmin(cluster).delete(cluster.changelog());
    try (var unused = start()) {
      assertThat(client.ask("acquire job holder=B").getCode()).isEqualTo(Code.HELD);
      client.ask("write job value=2 token=" + token);
    }

    assertThat(writes()).extracting(Write::getVersion).containsExactly(1L, 2L);
    assertThat(Audit.run(cluster).passed()).isEqualTo(!strayRecords);
  }

  @ParameterizedTest
  @ValueSource(booleans = {false, true})
  void norIsAnythingPublishedAgainThatRetentionHasRemoved(boolean eventsToo) {
    long token;
    try (var unused = start()) {
      token = client.ask("acquire job holder=A ttlMs=600000").getToken();
      client.ask("write job value=1 token=" + token);
    }
    var topics = new TopicAdmin(cluster);
    topics.empty(cluster.namespace().writes());
    if (eventsToo) {
      topics.empty(cluster.namespace().events());
    }
    topics.delete(cluster.changelog());
    client.send(WireClient.framed("write job value=2 token=" + token));

    try (var unused = start()) {
      client.ask("write job value=3 token=" + token);
    }

    assertThat(writes()).extracting(Write::getVersion).containsExactly(2L, 3L);
    assertThat(client.committed(cluster.namespace().events(), WireSchema.EVENT))
        .hasSize(eventsToo ? 0 : 1);
  }

  @Test
  void aRebuildDoesNotGuessWhatWasPublished() {
    try (var unused = start()) {
      client.ask("acquire job holder=A ttlMs=600000");
    }
    var topics = new TopicAdmin(cluster);
    topics.empty(cluster.namespace().events());
    topics.delete(cluster.changelog());
    var end = new HashMap<TopicPartition, OffsetAndMetadata>();
    try (Admin admin = cluster.admin()) {
      cluster.await(admin.deleteConsumerGroups(List.of(cluster.applicationId())).all());
      LostLogIT.assertStaysStopped(cluster, stateDir, "--reset-offsets");

      String log = cluster.namespace().commands();
      end.put(new TopicPartition(log, 0), new OffsetAndMetadata(cluster.endOffset(admin, log)));
      // The coordinator that stopped stays in the group until its session is over.
      await()
          .atMost(1, MINUTES)
          .ignoreExceptions()
          .untilAsserted(
              () -> admin.alterConsumerGroupOffsets(cluster.applicationId(), end).all().get());
    }
    try (var unused = start()) {
      assertThat(client.ask("inspect job").getHolder()).isEqualTo("A");
    }
    assertThat(client.committed(cluster.namespace().events(), WireSchema.EVENT)).isEmpty();
  }

  /** Kafka Streams' own choice goes by random process ids, and would pass one time in seven. */
  @Test
  void aNewcomerStandsBy() {
    try (var first = start()) {
      client.ask("acquire job holder=A ttlMs=600000");
      for (int i = 0; i < 6; i++) {
        try (var newcomer = Coordinator.start(cluster, TestKafka.newFolder(), SchemaSource.NONE)) {
          await().atMost(1, MINUTES).until(() -> newcomer.view().settings().isPresent());
          client.ask("renew job ticket=A");
          assertThat(newcomer.active()).isFalse();
          assertThat(first.active()).isTrue();
        }
      }
    }
  }

  private List<Write> writes() {
    return client.committed(cluster.namespace().writes(), WireSchema.WRITE);
  }
}
