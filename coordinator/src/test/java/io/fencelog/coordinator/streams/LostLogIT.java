package io.fencelog.coordinator.streams;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Genesis;
import io.fencelog.coordinator.failover.Membership;
import io.fencelog.coordinator.failover.RoleClaim;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.DoNotRestartException;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.rules.MemoryStore;
import io.fencelog.coordinator.state.ReservedKeys;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.TopicAdmin;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.admin.Init;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewPartitions;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.CloseOptions;
import org.apache.kafka.clients.consumer.OffsetAndMetadata;
import org.apache.kafka.clients.producer.ProducerRecord;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.assertj.core.api.ThrowableAssert.ThrowingCallable;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Each way in which a log can stop being the one that issued the tokens. */
@Execution(CONCURRENT)
class LostLogIT {
  private final Cluster cluster = TestKafka.newNamespace();
  private final String commands = cluster.namespace().commands();
  private final Path stateDir = TestKafka.newFolder();
  private final Admin admin = cluster.admin();

  @AfterEach
  void close() {
    admin.close();
  }

  private Coordinator startAndGrant() {
    var coordinator = Coordinator.start(cluster, stateDir, SchemaSource.NONE);
    try (var client = new WireClient(cluster)) {
      client.ask(WireClient.framed("acquire job holder=A", "release job ticket=A"));
    }
    return coordinator;
  }

  @Test
  void deletedAndMadeAgainUnderARunningCoordinator() {
    try (var coordinator = startAndGrant()) {
      recreate(commands);
      assertStops(coordinator, "fencelog restore");
    }
    assertStaysStopped(cluster, stateDir, "fencelog restore");

    // As after auto-creation by a client that went on sending.
    try (var client = new WireClient(cluster)) {
      for (int i = 0; i < 5; i++) {
        client.send(WireClient.framed("acquire job holder=B"));
      }
    }
    assertStaysStopped(cluster, stateDir, "fencelog restore");
    cluster.await(admin.deleteTopics(List.of(cluster.changelog())).all());
    await().atMost(1, MINUTES).until(() -> cluster.describe(admin, cluster.changelog()).isEmpty());
    assertStaysStopped(cluster, stateDir, "has no genesis");
  }

  @Test
  void copiedRecordByRecord() {
    startAndGrant().close();
    Cluster copy = TestKafka.unusedNamespace();
    var topics = copy.namespace().topics().stream().map(name -> new NewTopic(name, 1, (short) 1));
    cluster.await(admin.createTopics(topics.toList()).all());
    try (var log = new TopicReader(cluster, commands);
        var producer = copy.producer(Map.of())) {
      log.range(0, log.end());
      for (var record = log.next(); record != null; record = log.next()) {
        var unused =
            producer.send(
                new ProducerRecord<>(
                    copy.namespace().commands(),
                    0,
                    record.key(),
                    record.value(),
                    record.headers()));
      }
    }

    assertStaysStopped(copy, stateDir, "copied from another cluster");
    assertStaysStopped(copy, stateDir, "copied from another cluster");
  }

  @Test
  void givenASecondPartition() {
    try (var coordinator = startAndGrant()) {
      cluster.await(admin.createPartitions(Map.of(commands, NewPartitions.increaseTo(2))).all());
      assertStops(coordinator, "more than one partition");
    }
    assertStaysStopped(cluster, stateDir, "more than one partition");
  }

  @Test
  void itsChangelogDeletedUnderARunningCoordinator() {
    try (var coordinator = startAndGrant()) {
      recreate(cluster.changelog());
      assertStops(coordinator, "rebuild the state from the log");
    }
  }

  /** Kafka reports a truncation once, to whichever of these calls comes first. */
  @ParameterizedTest
  @ValueSource(strings = {"poll", "position"})
  void shorterThanWhatWasRead(String call) {
    startAndGrant().close();
    var log = new TopicPartition(commands, 0);
    var clients =
        new StreamsClients(
            cluster,
            admin,
            new LogGuard(cluster, admin),
            null,
            new Membership(cluster, admin, () -> {}),
            "",
            () -> false);
    try (var consumer = clients.getConsumer(cluster.properties())) {
      consumer.assign(List.of(log));
      long end = consumer.endOffsets(List.of(log)).get(log);
      // A position with a leader epoch is checked against the broker, as after an election.
      consumer.seek(log, new OffsetAndMetadata(end + 10, Optional.of(0), ""));

      ThrowingCallable meetsIt =
          call.equals("poll")
              ? () -> consumer.poll(Duration.ofMinutes(1))
              : () -> consumer.position(log);
      assertThatThrownBy(meetsIt).hasMessageContaining("has lost records");
    }
    assertStaysStopped(cluster, stateDir, "has lost records");
  }

  @Test
  void aLossThatCannotBeRecordedForbidsARestart() {
    var guard = new LogGuard(cluster, admin);
    String tooLargeForKafka = "x".repeat(4 << 20);
    assertThat(guard.markUnusable(tooLargeForKafka).getClass())
        .isEqualTo(DoNotRestartException.class);
    assertThat(guard.markUnusable("has lost records")).isNotInstanceOf(DoNotRestartException.class);
  }

  @Test
  void aConsumerThatStopsLeavesNoClaimToItsSuccessor() {
    var membership = new Membership(cluster, admin, () -> {});
    var clients = new StreamsClients(cluster, admin, null, null, membership, "", () -> true);
    membership.claim(RoleClaim.ACTIVE);
    clients.getConsumer(cluster.properties()).close(CloseOptions.timeout(Duration.ZERO));
    assertThat(membership.clientTags(Map.of())).isEmpty();
  }

  @Test
  void aLogFromBeforeTopicsHadIdsIsNotMistakenForACopy() {
    Cluster old = TestKafka.unusedNamespace();
    Init.run(old);
    new TopicAdmin(old).delete(old.namespace().commands());
    var stamped = Map.of("message.timestamp.type", "LogAppendTime", "retention.ms", "-1");
    var topic = new NewTopic(old.namespace().commands(), 1, (short) 1).configs(stamped);
    cluster.await(admin.createTopics(List.of(topic)).all());
    var command = new Command();
    command.setKind(CommandKind.GENESIS);
    command.setGenesis(new Genesis(Uuid.ZERO_UUID.toString(), 0L, MemoryLog.settings()));
    var genesis =
        new ProducerRecord<byte[], byte[]>(topic.name(), MemoryLog.framed("", List.of(command)));
    MemoryLog.genesisRecord(0, 0, 0, MemoryLog.settings())
        .headers()
        .forEach(genesis.headers()::add);
    try (var producer = old.producer(Map.of())) {
      var unused = producer.send(genesis);
    }

    assertThat(Init.run(old).created()).isFalse();
    try (var unused = Coordinator.start(old, stateDir, SchemaSource.NONE);
        var client = new WireClient(old)) {
      assertThat(client.ask("acquire job holder=A").getToken()).isPositive();
    }
    var guard = new LogGuard(old, admin);
    var state = new MemoryStore();
    state.put(ReservedKeys.CHANGELOG_ID, Uuid.ZERO_UUID.toString().getBytes(UTF_8));
    guard.checkState(state, false);
    assertThat(state.get(ReservedKeys.CHANGELOG_ID))
        .asString(UTF_8)
        .isEqualTo(guard.changelogId().toString());
  }

  private void recreate(String topic) {
    cluster.await(admin.deleteTopics(List.of(topic)).all());
    cluster.await(admin.createTopics(List.of(new NewTopic(topic, 1, (short) 1))).all());
    await().atMost(1, MINUTES).until(() -> cluster.describe(admin, topic).isPresent());
  }

  static void assertStops(Coordinator coordinator, String message) {
    assertThatThrownBy(() -> coordinator.stopped().get(2, MINUTES)).hasMessageContaining(message);
  }

  static void assertStaysStopped(Cluster cluster, Path stateDir, String message) {
    assertThatThrownBy(
            () -> {
              try (var coordinator = Coordinator.start(cluster, stateDir, SchemaSource.NONE)) {
                coordinator.stopped().get(2, MINUTES);
              }
            })
        .hasMessageContaining(message);
  }
}
