package io.fencelog.coordinator.tools.restore;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.sun.net.httpserver.HttpServer;
import io.fencelog.avro.Code;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Genesis;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Quotas;
import io.fencelog.avro.TaskState;
import io.fencelog.coordinator.dev.embedded.DataFolder;
import io.fencelog.coordinator.dev.embedded.EmbeddedBroker;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.rules.Bounds;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Commands;
import io.fencelog.coordinator.testing.MemoryLog;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.admin.Init;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.coordinator.tools.audit.Report;
import io.fencelog.coordinator.tools.backup.Backup;
import io.fencelog.coordinator.tools.backup.BackupFolder;
import io.fencelog.coordinator.tools.backup.BackupIT;
import io.fencelog.coordinator.tools.backup.SavedLog;
import io.fencelog.coordinator.tools.replay.KafkaSource;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.RecordedLog;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.SchemaIds;
import io.fencelog.schemas.WireSchema;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.nio.ByteBuffer;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.stream.IntStream;
import org.apache.kafka.clients.admin.Admin;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;

@Execution(CONCURRENT)
class RestoreIT {
  private static final int NEW_REQUEST_SCHEMA_ID = 701;
  private static final String LARGEST = "x".repeat(512 * 1024);

  private final Cluster target = TestKafka.unusedNamespace();
  private final Path folder = TestKafka.newFolder();

  /** The disaster drill: back up, go on working, lose the cluster, and restore onto another. */
  @Test
  void aLostClusterIsRestoredOntoOneWithOtherSchemaIds() throws IOException {
    Map<String, Long> backedUp = new LinkedHashMap<>();
    Map<String, Long> unseen = new LinkedHashMap<>();
    long lastPosition;
    Path doomed = TestKafka.newFolder();
    try (var broker =
        EmbeddedBroker.start(doomed, 0, Map.of("broker.session.timeout.ms", "60000"))) {
      var old =
          new Cluster(Map.of("bootstrap.servers", broker.bootstrapServers()), target.namespace());
      Init.run(old);
      try (var unused = Coordinator.start(old, TestKafka.newFolder(), SchemaSource.NONE);
          var client = new WireClient(old)) {
        for (String resource : List.of("live", "released", "regranted")) {
          backedUp.put(
              resource, client.ask("acquire " + resource + " holder=A ttlMs=600000").getToken());
        }
        fill(client, " token=" + backedUp.get("live"));
        client.ask("release released token=" + backedUp.get("released"));
        backUp(old);

        client.ask("write live key=small7 value=lost token=" + backedUp.get("live"));
        unseen.put("regranted", client.ask("transfer regranted holder=B").getToken());
        unseen.put("new", client.ask("acquire new holder=B").getToken());
      }
      try (Admin admin = old.admin()) {
        lastPosition = old.endOffset(admin, old.namespace().commands());
      }
    }
    DataFolder.delete(doomed);

    Cli.Result restored = restoreWithAnotherRegistry();
    assertThat(restored.exit()).as(restored.toString()).isZero();
    assertThat(restored.out())
        .contains(
            "1203 entries",
            "1 deleted",
            "3 resources",
            "2 leases",
            "Lost:    all that was granted or written after");

    try (var unused = Coordinator.start(target, TestKafka.newFolder(), SchemaSource.NONE);
        var client = new WireClient(target)) {
      assertEntries(client);
      assertRefused(client, backedUp, Code.LEASE_ENDED);
      assertRefused(client, unseen, Code.UNKNOWN_TOKEN);
      long token = 0;
      for (String resource : List.of("new", "regranted", "released", "live")) {
        token = ask(client, "acquire " + resource + " holder=C ttlMs=600000").get(0).getToken();
        assertThat(token).isGreaterThan(lastPosition);
      }
      assertRefused(client, backedUp, Code.STALE_TOKEN);
      assertRefused(client, unseen, Code.STALE_TOKEN);
      assertThat(ask(client, "write live key=gone value=back token=" + token).get(0).getVersion())
          .isEqualTo(3);

      assertThat(client.committed(target.namespace().events(), WireSchema.EVENT))
          .allSatisfy(event -> assertThat(event.getPosition()).isGreaterThan(lastPosition))
          .filteredOn(event -> event.getKind() == EventKind.EXPIRED)
          .extracting(Event::getResource)
          .containsExactly("live", "regranted");
    }
    Report audit = Audit.run(target);
    assertThat(audit.passed()).as(audit.toString()).isTrue();
  }

  /** More entries than fit a request, and values of which no two fit one. */
  private static void fill(WireClient client, String token) {
    for (int from = 0; from < 1_200; from += 600) {
      client.ask(
          WireClient.framed(
              IntStream.range(from, from + 600)
                  .mapToObj(i -> "write live key=small" + i + " value=v" + i + token)
                  .toArray(String[]::new)));
    }
    for (int i = 0; i < 3; i++) {
      client.ask("write live key=large" + i + " value=" + LARGEST + token);
    }
    client.ask(
        WireClient.framed("write live key=gone value=x" + token, "delete live key=gone" + token));
  }

  private static void assertEntries(WireClient client) {
    for (int from = 0; from < 1_200; from += 600) {
      String[] reads =
          IntStream.range(from, from + 600)
              .mapToObj(i -> "read live key=small" + i)
              .toArray(String[]::new);
      assertThat(ask(client, reads))
          .extracting(read -> UTF_8.decode(read.getValue()) + "@" + read.getVersion())
          .isEqualTo(IntStream.range(from, from + 600).mapToObj(i -> "v" + i + "@1").toList());
    }
    for (int i = 0; i < 3; i++) {
      assertThat(ask(client, "read live key=large" + i).get(0).getValue())
          .isEqualTo(UTF_8.encode(LARGEST));
    }
    assertThat(ask(client, "read live key=gone").get(0).getCode()).isEqualTo(Code.NOT_FOUND);
  }

  private static void assertRefused(WireClient client, Map<String, Long> tokens, Code code) {
    tokens.forEach(
        (resource, token) -> {
          String lease = resource + " token=" + token;
          assertThat(
                  ask(client, "write " + lease + " value=x", "renew " + lease, "release " + lease))
              .extracting(Outcome::getCode)
              .containsOnly(code);
        });
  }

  private static List<Outcome> ask(WireClient client, String... commands) {
    byte[] value = WireClient.framed(commands);
    ByteBuffer.wrap(value).putInt(1, NEW_REQUEST_SCHEMA_ID);
    String id = client.send(value);
    return client.await(reply -> id.equals(reply.getRequestId())).getOutcomes();
  }

  private Cli.Result restoreWithAnotherRegistry() throws IOException {
    var registry = HttpServer.create(new InetSocketAddress(InetAddress.getLoopbackAddress(), 0), 0);
    for (WireSchema<?> schema : WireSchema.ALL) {
      int firstId = NEW_REQUEST_SCHEMA_ID + WireSchema.ALL.indexOf(schema);
      registry.createContext(
          "/subjects/" + schema.subject(target.namespace()),
          exchange -> {
            try (exchange) {
              String text =
                  new ObjectMapper().readTree(exchange.getRequestBody()).get("schema").asText();
              int id = firstId + (text.equals(schema.at(RuleVersion.V1).text()) ? 0 : 100);
              byte[] answer = ("{\"id\":" + id + "}").getBytes(UTF_8);
              exchange.sendResponseHeaders(200, answer.length);
              exchange.getResponseBody().write(answer);
            }
          });
    }
    registry.start();
    try {
      return restoreCommand(
          "--schema-registry", "http://127.0.0.1:" + registry.getAddress().getPort());
    } finally {
      registry.stop(0);
    }
  }

  private Cli.Result restoreCommand(String... options) {
    var words =
        new ArrayList<>(
            List.of("restore", folder.toString(), "--namespace", target.namespace().name()));
    words.addAll(List.of("--bootstrap-server", TestKafka.bootstrapServers()));
    words.add(BackupIT.PATIENT);
    words.addAll(List.of(options));
    return Cli.run(words.toArray(String[]::new));
  }

  @Test
  void aDryRunALiveTargetAndAnotherNamespacesBackupChangeNothing() {
    Cluster live = TestKafka.newNamespace();
    backUp(live);

    assertThatThrownBy(() -> restore(live, open(), Duration.ZERO, false))
        .hasMessageContainingAll("never overwrites", live.namespace().commands());
    assertThat(restore(target, open(), Duration.ZERO, true))
        .contains("Would restore", "Nothing was changed");
    Cli.Result foreign = restoreCommand();
    assertThat(foreign.exit()).isEqualTo(1);
    assertThat(foreign.err())
        .contains("is a backup of namespace " + live.namespace(), "--from-namespace");
    try (Admin admin = target.admin()) {
      assertThat(live.endOffset(admin, live.namespace().commands())).isEqualTo(1);
      assertThat(target.namespace().topics())
          .allMatch(topic -> target.describe(admin, topic).isEmpty());
    }
  }

  @Test
  void aRestoreFromNothingCanBeQuarantinedAndItselfRestoredWithItsLimits() {
    assertThat(restore(target, null, Duration.ofMinutes(5), false))
        .contains("no backup", "held back for 300s");
    try (var client = new WireClient(target)) {
      client.send(WireClient.framed("acquire job holder=A"));
      var configure = Commands.parse("configure");
      configure.setSettings(MemoryLog.settings());
      configure.getSettings().getLimits().setMaxCommands(1);
      configure.setQuotas(new Quotas(7, 5));
      client.send(MemoryLog.framed("", List.of(configure)));
    }
    backUp(target);
    Cluster again = TestKafka.unusedNamespace();
    restore(again, open(), Duration.ZERO, false);

    try (Replay first = open().fromSnapshot();
        var kafka = KafkaSource.open(again);
        var second = new Replay()) {
      second.catchUp(kafka, Meter.NONE);
      Genesis genesis = second.genesis().orElseThrow();
      assertThat(first.state().lease("job")).as("a grant in quarantine").isNull();
      assertThat(genesis.getBase())
          .isGreaterThan(first.genesis().orElseThrow().getBase() + first.nextOffset());
      assertThat(genesis.getSettings().getLimits().getMaxCommands()).isEqualTo(1);
      assertThat(second.quotas()).isEqualTo(new Quotas(7, 5));
    }
  }

  @Test
  void theBackupOfAnUnfinishedRestoreIsRefused() {
    Cluster unfinished = TestKafka.unusedNamespace();
    Init.run(
        unfinished,
        OptionalInt.empty(),
        SchemaIds.BUILT_IN,
        new Init.Start(RuleVersion.NEWEST, 1_000, Bounds.defaultLimits()));
    backUp(unfinished);

    assertThatThrownBy(() -> restore(target, open(), Duration.ZERO, false))
        .hasMessageContaining("had not finished");
  }

  @Test
  void aRestoreThatWasCutOffIsFinishedByTheSameOneAndByNoOther() throws IOException {
    var log = new RecordedLog(0);
    log.ask("acquire job holder=A", "write job key=a value=1 token=1");
    Path earlier = Files.createDirectories(TestKafka.newFolder());
    SavedLog.write(log, earlier);
    log.ask("write job key=a value=2 token=1", "write job key=b value=3 token=1");
    // More tasks than fit a request, in another order than their ids', and two that no one request
    // holds.
    List<String> ids =
        new ArrayList<>(IntStream.range(0, 1_100).mapToObj(i -> "" + (1_100 - i)).toList());
    log.ask(
        "submit queue=q tasks=" + String.join(",", ids.subList(0, 1_000)),
        "submit queue=q tasks=" + String.join(",", ids.subList(1_000, 1_100)),
        "acquire_task queue=q holder=B");
    for (String id : List.of("large", "larger")) {
      log.ask("submit queue=q tasks=" + id + ":" + LARGEST);
      ids.add(id);
    }
    SavedLog.write(log, Files.createDirectories(folder));
    long base = TokenBase.withoutBackup(Instant.now()).value();
    cutOff(base, 10);

    assertThatThrownBy(
            () -> restore(target, BackupFolder.open(earlier, Meter.NONE), Duration.ZERO, false))
        .hasMessageContaining("never overwrites");
    assertThat(restore(target, open(), Duration.ZERO, false))
        .contains(
            "cut off after 10 of 1106 commands",
            "Tasks:   1102, of which 1 were running",
            "above " + base);
    assertThat(restore(target, open(), Duration.ZERO, false)).contains("Nothing was changed");

    try (var kafka = KafkaSource.open(target);
        var replay = new Replay()) {
      replay.catchUp(kafka, Meter.NONE);
      assertThat(replay.nextOffset()).as("genesis, four requests, and the opening").isEqualTo(6);
      List<String> ready = new ArrayList<>();
      replay
          .state()
          .tasks()
          .scan("q", TaskState.READY, "", (cursor, task) -> ready.add(task.substring(2)));
      assertThat(ready).isEqualTo(ids);
      assertThat(replay.state().task("q/1100").getAttempts()).isZero();
      assertThat(replay.state().isBeingRestored()).isFalse();
      assertThat(replay.state().entry("job", "b").getValue()).isEqualTo(UTF_8.encode("3"));
    }
    assertThat(Audit.run(target).passed()).isTrue();
  }

  private void cutOff(long base, int afterCommands) {
    Init.run(
        target,
        OptionalInt.empty(),
        SchemaIds.BUILT_IN,
        new Init.Start(RuleVersion.NEWEST, base, Bounds.defaultLimits()));
    try (Replay old = open().fromSnapshot();
        var requests = new RestoreRequests(target, MemoryLog.settings())) {
      new RestoreContents(old.state())
          .forEach(
              command -> {
                if (requests.commands() < afterCommands) {
                  requests.add(command);
                }
              });
      requests.flush();
    }
  }

  private static String restore(
      Cluster into, BackupFolder backup, Duration quarantine, boolean dryRun) {
    var options =
        new Restore.Options(
            OptionalLong.empty(), quarantine, dryRun, OptionalInt.empty(), SchemaIds.BUILT_IN);
    return String.join("\n", Restore.run(into, backup, options, Meter.NONE));
  }

  private void backUp(Cluster source) {
    try (var backup = Backup.open(source, folder, Meter.NONE, Assertions::fail)) {
      backup.run(Meter.NONE);
    }
  }

  private BackupFolder open() {
    return BackupFolder.open(folder, Meter.NONE);
  }
}
