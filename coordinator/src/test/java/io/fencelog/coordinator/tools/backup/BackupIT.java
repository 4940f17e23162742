package io.fencelog.coordinator.tools.backup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.fencelog.client.Fencelog;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.admin.Init;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.coordinator.tools.audit.Report;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Topic;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;

@Execution(CONCURRENT)
public class BackupIT {
  /** On a busy machine, a new process can spend the default timeout loading classes. */
  public static final String PATIENT = "--property=default.api.timeout.ms=60000";

  private final Cluster cluster = TestKafka.newNamespace();
  private final WireClient client = new WireClient(cluster);
  private final Path folder = TestKafka.newFolder();
  private final List<String> warnings = new ArrayList<>();

  @AfterEach
  void close() {
    client.close();
  }

  @Test
  void afterBackupAndTrimACoordinatorWithNoStateTakesOverAndTheAuditPasses() {
    long token;
    try (var unused = coordinator()) {
      token = client.ask("acquire job holder=A ttlMs=600000").getToken();
      client.ask("write job value=one token=" + token);
      backUp(cluster, folder);
      client.ask("write job value=two token=" + token);
    }
    long saved = open().end(Topic.COMMANDS) - 1;
    assertThat(trim(true)).contains("Would delete", "The backup ends there");
    assertThat(logStart()).isZero();
    trim(false);
    assertThat(logStart()).isEqualTo(saved);

    // The backup now holds a command that no coordinator has seen.
    client.send(WireClient.framed("write job value=three token=" + token));
    backUp(cluster, folder);
    assertThat(trim(false)).contains("Deleted", "committed no further");
    assertThat(logStart()).isGreaterThan(saved);
    assertThat(trim(false)).contains("Nothing to trim");

    try (var unused = coordinator();
        var newcomer =
            Fencelog.connect(
                Map.of(
                    "bootstrap.servers",
                    TestKafka.bootstrapServers(),
                    "fencelog.namespace",
                    cluster.namespace().name()))) {
      assertThat(client.ask("write job value=four token=" + token).getVersion()).isEqualTo(4);
      assertThat(newcomer.read("job", "").orElseThrow().version()).isEqualTo(4);
    }
    assertThat(Init.run(cluster).created()).isFalse();
    assertThatThrownBy(() -> Audit.run(cluster)).hasMessageContaining("--backup");
    assertThatThrownBy(() -> backUp(cluster, TestKafka.newFolder()))
        .hasMessageContaining("has been trimmed");

    Cli.Result audit = cli("audit", "--backup", folder.toString());
    assertThat(audit.exit()).as(audit.toString()).isZero();
    assertThat(audit.out())
        .contains("positions 0 to", "4 writes and 1 events match", "The audit passed");
    assertThat(cli("history", "job", "--backup", folder.toString()).out())
        .containsSubsequence("GRANTED", "one", "two", "three", "four");
    assertThat(cli("history", "job", "--csv", "--backup", folder.toString()).out())
        .containsOnlyOnce("time,position,")
        .containsSubsequence("time,position,", "\"GRANTED\",\"job\"", "\"four\",");
    Cli.Result trimmed = cli("history", "--since=1d", "--csv");
    assertThat(trimmed.exit()).isEqualTo(1);
    assertThat(trimmed.out()).isEmpty();
    assertThat(trimmed.err()).contains("has been trimmed", "--backup");
  }

  @Test
  void followsAndAuditsBesideLiveTrafficAndSurvivesAKill() {
    var stop = new AtomicBoolean();
    try (var unused = coordinator()) {
      long token = client.ask("acquire job holder=A ttlMs=600000").getToken();
      byte[] request =
          WireClient.framed("write job value=x token=" + token, "write job value=y token=9999999");
      Runnable load =
          () -> {
            for (int i = 0; i < 20_000 && !stop.get(); i++) {
              client.ask(request);
            }
          };
      CompletableFuture<Void> traffic;
      try (Cli follower = Cli.start(arguments("backup", folder.toString(), "--follow"))) {
        follower.awaitOutput("Following");
        traffic = CompletableFuture.runAsync(load);
        await().atMost(Duration.ofMinutes(1)).until(() -> open().records(Topic.WRITES) > 10);
        assertThatThrownBy(() -> backUp(cluster, folder)).hasMessageContaining("in use");
        assertPasses(Audit.run(cluster));
        assertPasses(Audit.run(open(), List.of(), Meter.NONE));
        follower.kill();
      } finally {
        stop.set(true);
      }
      traffic.join();
    }
    assertPasses(Audit.run(open(), List.of(), Meter.NONE));

    backUp(cluster, folder);
    List<String> offline = Audit.run(open(), List.of(), Meter.NONE).lines();
    assertThat(offline)
        .containsAll(
            Audit.run(cluster).lines().stream()
                .filter(line -> !line.startsWith("Source"))
                .toList());
    assertThat(warnings).isEmpty();
  }

  @Test
  void theNextRunClearsAwayWhatAnInterruptedOneLeft() throws IOException {
    backUp(cluster, folder);
    Path first = folder.resolve(Part.name("commands", 0));
    byte[] whole = Files.readAllBytes(first);
    Files.writeString(first, "half a block", StandardOpenOption.APPEND);
    Path orphan = Files.writeString(folder.resolve(Part.name("events", 7)), "Obj");
    client.send(WireClient.framed("acquire job holder=A"));

    assertThat(backUp(cluster, folder).get(0)).contains("Saved 1 new");
    assertThat(first).hasBinaryContent(whole);
    assertThat(orphan).doesNotExist();
  }

  @Test
  void anOfflineAuditFindsWhatWasForgedInKafka() {
    client.produce(cluster.namespace().writes(), null, new byte[] {1, 2, 3});
    backUp(cluster, folder);

    Report report = Audit.run(open(), List.of(), Meter.NONE);
    assertThat(report.passed()).isFalse();
    assertThat(report.lines()).anyMatch(line -> line.contains("an extra record"));
  }

  @Test
  void aForeignOrDamagedFolderIsRefusedBeforeAnythingChanges() throws IOException {
    Path notes =
        Files.writeString(Files.createDirectories(TestKafka.newFolder()).resolve("notes"), "");
    assertThatThrownBy(() -> backUp(cluster, notes.getParent()))
        .hasMessageContaining("not a Fencelog backup");
    assertThat(notes.getParent().toFile().list()).containsExactly("notes");

    backUp(cluster, folder);
    Manifest good = open().manifest();
    new Manifest("other", good.topicId(), -1, good.files(), List.of()).write(folder, folder);
    assertRefused("is a backup of namespace other");
    new Manifest(good.namespace(), "earlier", -1, good.files(), List.of()).write(folder, folder);
    assertRefused("is a backup of another log");
    Part log = good.last(Topic.COMMANDS).orElseThrow();
    good.with(new Part(log.file(), log.bytes(), log.sha256(), log.records(), 9, 0))
        .write(folder, folder);
    assertRefused("Kafka has lost part of the log");
    good.write(folder, folder);
    Files.write(folder.resolve(log.file()), new byte[3]);
    assertRefused(log.file() + " is truncated");
    assertThat(logStart()).isZero();
  }

  @Test
  void theLogIsSavedEvenIfAnOutputTopicIsLost() {
    try (Admin admin = cluster.admin()) {
      String writes = cluster.namespace().writes();
      cluster.await(admin.deleteTopics(List.of(writes)).all());
      await().atMost(Duration.ofMinutes(1)).until(() -> cluster.describe(admin, writes).isEmpty());
    }

    assertThat(backUp(cluster, folder).get(0)).contains("Saved 1 new");
    assertThat(warnings).singleElement().asString().contains(".writes is gone");
    assertThat(String.join("\n", open().report(Meter.NONE)))
        .contains("with gaps", ".writes from offset 0 on");
  }

  private void assertRefused(String words) {
    assertThatThrownBy(() -> backUp(cluster, folder)).hasMessageContaining(words);
    assertThatThrownBy(() -> trim(false)).hasMessageContaining(words);
  }

  private static void assertPasses(Report report) {
    assertThat(report.passed()).as(report.toString()).isTrue();
  }

  private Coordinator coordinator() {
    return Coordinator.start(cluster, TestKafka.newFolder(), SchemaSource.NONE);
  }

  private List<String> backUp(Cluster source, Path to) {
    try (var backup = Backup.open(source, to, Meter.NONE, warnings::add)) {
      return backup.run(Meter.NONE);
    }
  }

  private BackupFolder open() {
    return BackupFolder.open(folder, Meter.NONE);
  }

  private String trim(boolean dryRun) {
    return String.join(
        "\n", Trim.run(cluster, open(), new Trim.Options(false, dryRun), Meter.NONE));
  }

  private long logStart() {
    try (var log = new TopicReader(cluster, cluster.namespace().commands())) {
      return log.start();
    }
  }

  private Cli.Result cli(String... words) {
    return Cli.run(arguments(words));
  }

  private String[] arguments(String... words) {
    Stream<String> where =
        Stream.of(
            PATIENT,
            "--bootstrap-server",
            TestKafka.bootstrapServers(),
            "--namespace",
            cluster.namespace().name());
    return Stream.concat(Stream.of(words), where).toArray(String[]::new);
  }
}
