package io.fencelog.coordinator.tools.backup;

import static java.time.Duration.ofHours;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.LogLines;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.coordinator.tools.audit.Report;
import io.fencelog.coordinator.tools.replay.KafkaSource;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Source;
import io.fencelog.coordinator.tools.replay.Topic;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.simple.SimpleMeterRegistry;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.FutureTask;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.Uuid;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.Assertions;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ServerBackupIT {
  private static final Duration PAUSE = ofMillis(20);
  private static final ServerBackupTuning QUICK =
      new ServerBackupTuning(PAUSE, ofMillis(100), 20, 1 << 20, size -> 0);

  private final Cluster cluster = quickToRead(TestKafka.newNamespace());
  private final Path root = newRoot();
  private final Path folder = root.resolve(cluster.namespace().name());
  @AutoClose private final Admin admin = cluster.admin();
  @AutoClose private final WireClient client = new WireClient(cluster);
  @AutoClose private final LogLines log = new LogLines(ServerBackup.class);

  private final class Instance implements AutoCloseable {
    final MeterRegistry meters = new SimpleMeterRegistry();
    final ServerBackup backup;

    Instance(Path root, Duration trimAfter, ServerBackupTuning tuning, BooleanSupplier active) {
      backup =
          ServerBackup.start(
              cluster, admin, new ServerBackup.Options(root, trimAfter, true), tuning, active);
      backup.bindTo(meters);
    }

    /** The time as of which the gauge says that the folder is complete. */
    Instant savedAt() {
      Instant now = Instant.now();
      return now.minusMillis(
          (long) (1e3 * meters.get("fencelog.backup.age.seconds").gauge().value()));
    }

    void awaitFresh() {
      Instant now = Instant.now();
      await(() -> savedAt().isAfter(now.plusMillis(2)));
    }

    double trimmedAt() {
      return meters.get("fencelog.backup.last.trim.timestamp.seconds").gauge().value();
    }

    double failures(String step) {
      return meters.get("fencelog.backup.failures").tag("step", step).functionCounter().count();
    }

    @Override
    public void close() {
      backup.close();
    }
  }

  @Test
  void underSteadyLoadAndATakeoverTheTopicsStopGrowingAndTheAuditPasses() throws Exception {
    var stop = new AtomicBoolean();
    var traffic = new FutureTask<>(() -> work(stop));
    Duration age = ofMillis(300);
    Coordinator first = coordinator();
    try (first;
        var one = new Instance(root, age, QUICK, first::active)) {
      await(first::active);
      new Thread(traffic).start();
      try (Coordinator second = coordinator();
          var two = new Instance(root, age, QUICK, second::active)) {
        awaitTurnover();
        two.awaitFresh();
        BackupFolder openedEarly = BackupFolder.open(folder, Meter.NONE);
        try (Source joinedEarly = openedEarly.followedBy(cluster)) {
          first.close();
          await(() -> two.trimmedAt() > 0);
          awaitTurnover();
          // All that these two saw in Kafka has been trimmed since, as during a long audit.
          assertPasses(joinedEarly);
        }
        try (Source joinedLate = openedEarly.followedBy(cluster)) {
          assertPasses(joinedLate);
        }
        one.awaitFresh();

        stop.set(true);
        long writes = traffic.get();
        await(() -> saved().records(Topic.WRITES) == writes);
        for (Topic topic : Topic.values()) {
          await(() -> retained(topic) == 1);
        }
        two.awaitFresh();
        for (String step : List.of("snapshot", "trim")) {
          assertThat(two.failures(step)).as(step).isZero();
        }
      } finally {
        stop.set(true);
      }
    }
    assertThat(assertPasses(BackupFolder.open(folder, Meter.NONE))).contains("Snapshot: matches");
    assertThat(Backup.list(folder)).filteredOn(name -> name.startsWith("state")).hasSizeLessThan(3);
  }

  /** Adds to all three topics, leaves the namespace idle, and returns the number of writes. */
  private long work(AtomicBoolean stop) throws InterruptedException {
    long token = client.ask("acquire job holder=A ttlMs=600000").getToken();
    byte[] request =
        WireClient.framed(
            "write job value=x token=" + token, "transfer other holder=B reason=test");
    long writes = 0;
    for (; writes < 20_000 && !stop.get(); writes++) {
      client.send(request);
      Thread.sleep(10);
    }
    // A live lease would add a tick each second, and a slow trim would never reach the log's end.
    client.ask("release job token=" + token);
    client.ask("revoke other reason=test");
    return writes;
  }

  /** Waits until each topic has lost all the records that it has now, and some that came later. */
  private void awaitTurnover() {
    try (var kafka = KafkaSource.open(cluster)) {
      List<Topic> topics = List.of(Topic.values());
      List<Long> ends = topics.stream().map(kafka::end).toList();
      await(
          () -> {
            kafka.refresh();
            return topics.stream().allMatch(it -> kafka.start(it) > ends.get(topics.indexOf(it)));
          });
    }
  }

  @Test
  void nothingIsTrimmedThatIsYoungOrThatOnlyASecondFolderHas() throws IOException {
    Path other = newRoot();
    var otherIsActive = new AtomicBoolean();
    try (Coordinator unused = coordinator()) {
      client.ask("acquire job holder=A ttlMs=600000");
    }
    try (var standby = new Instance(root, Duration.ZERO, QUICK, () -> false);
        var patient = new Instance(root, ofHours(1), QUICK, () -> true)) {
      await(() -> patient.trimmedAt() > 0);
      standby.awaitFresh();
    }
    assertThat(logStart()).isZero();

    // An objection lasts ten times the patience, and a loaded machine must not outwait it.
    var tuning = new ServerBackupTuning(PAUSE, ofMillis(700), 20, 1 << 20, size -> 0);
    try (var misplaced = new Instance(other, Duration.ZERO, QUICK, otherIsActive::get)) {
      Instant started = Instant.now();
      log.await("ERROR", other.toString(), "not the same storage");
      try (var placed = new Instance(root, Duration.ZERO, tuning, () -> true)) {
        log.await("ERROR", "cannot trim", "another instance does not find this backup");
        placed.awaitFresh();
        assertThat(placed.trimmedAt()).isZero();
      }
      otherIsActive.set(true);
      double failures = misplaced.failures("save");
      await(() -> misplaced.failures("save") > failures + 2);
      assertThat(other).isEmptyDirectory();
      assertThat(misplaced.savedAt()).isBeforeOrEqualTo(started.plusMillis(2));
      assertThat(logStart()).isZero();
    }

    // The manual's way to move a backup.
    client.send(WireClient.framed("acquire undecided holder=B"));
    client.send(WireClient.framed("acquire undecided holder=C"));
    Path moved = other.resolve(cluster.namespace().name());
    try (var backup = Backup.open(cluster, moved, Meter.NONE, Assertions::fail)) {
      backup.run(Meter.NONE);
    }
    try (var instance = new Instance(other, Duration.ZERO, QUICK, () -> true);
        var kafka = KafkaSource.open(cluster)) {
      await(() -> instance.trimmedAt() > 0);
      assertThat(logStart())
          .as("a coordinator starts by reading this record")
          .isEqualTo(kafka.stateOffset())
          .isPositive();

      Files.delete(moved.resolve(Part.name("commands", 0)));
      log.await("ERROR", "cannot trim", "it is missing");
    }
  }

  @Test
  void aStandbyDoesNotTakeABackupOfAnEarlierLogForThisOne() throws IOException {
    try (var active = new Instance(root, null, QUICK, () -> true)) {
      active.awaitFresh();
    }
    Path other = newRoot();
    Path earlier = Files.createDirectory(other.resolve(cluster.namespace().name()));
    Manifest real = saved().manifest();
    new Manifest(real.namespace(), Uuid.randomUuid().toString(), -1, real.files(), List.of())
        .write(earlier, earlier);
    try (var unused = new Instance(other, null, QUICK, () -> false)) {
      log.await("ERROR", other.toString(), "not the same storage");
      assertThat(new BackupGroup(cluster, admin).lastObjection()).isPresent();
    }
  }

  @Test
  void aMissingOrFullDiskIsReportedAndOutlasted() throws IOException {
    Files.delete(root);
    try (var instance = new Instance(root, null, QUICK, () -> true)) {
      log.await("ERROR", "there is no folder " + root);
      assertThat(root).doesNotExist();
      Files.createDirectory(root);
      log.await("can save again");

      // The namespace is idle, so only the backup itself can notice that its disk has gone.
      instance.awaitFresh();
      Path away = Files.move(root, TestKafka.newFolder());
      log.await("ERROR", "there is no folder " + root);
      Instant lost = Instant.now();
      double failures = instance.failures("save");
      await(() -> instance.failures("save") > failures);
      assertThat(instance.savedAt()).isBefore(lost);
      Files.move(away, root);
      client.send(WireClient.framed("acquire job holder=A"));
      long end = logEnd();
      await(() -> saved().end(Topic.COMMANDS) == end);
    }

    client.send(WireClient.framed("acquire other holder=A"));
    var full = new ServerBackupTuning(PAUSE, PAUSE, 20, 1 << 20, size -> size);
    try (var unused = new Instance(root, null, full, () -> true)) {
      log.await("ERROR", "cannot save", "left to the coordinator");
    }
    assertThat(saved().end(Topic.COMMANDS)).isEqualTo(logEnd() - 1);
  }

  @Test
  void aSnapshotThatNeedsTooMuchHeapIsLeftOutAndTheBackupGoesOn() {
    client.send(WireClient.framed("acquire job holder=A ttlMs=600000"));
    try (var instance =
        new Instance(
            root, null, new ServerBackupTuning(PAUSE, PAUSE, 0, 100, size -> 0), () -> true)) {
      log.await("ERROR", "cannot snapshot", "-Xmx");
      client.send(WireClient.framed("acquire other holder=A"));
      long end = logEnd();
      await(() -> saved().end(Topic.COMMANDS) == end);
      assertThat(instance.failures("snapshot")).isPositive();
    }
    assertThat(Backup.list(folder)).noneMatch(name -> name.startsWith("state"));
  }

  private static String assertPasses(Source source) {
    Report report = Audit.run(source, List.of(), Meter.NONE);
    String text = String.join("\n", report.lines());
    assertThat(text).contains("positions 0 to", "The audit passed").doesNotContain("Missing");
    return text;
  }

  private long retained(Topic topic) {
    try (var reader = new TopicReader(cluster, topic.in(cluster.namespace()))) {
      long start = reader.start();
      var last = reader.lastBefore(reader.end());
      return last.offset() + 1 - start;
    }
  }

  private long logStart() {
    try (var reader = new TopicReader(cluster, cluster.namespace().commands())) {
      return reader.start();
    }
  }

  private long logEnd() {
    try (var reader = new TopicReader(cluster, cluster.namespace().commands())) {
      return reader.end();
    }
  }

  private BackupFolder saved() {
    return new BackupFolder(folder, Manifest.read(folder));
  }

  private Coordinator coordinator() {
    Map<String, Object> properties = Map.of("bootstrap.servers", TestKafka.bootstrapServers());
    return Coordinator.start(
        new Cluster(properties, cluster.namespace()), TestKafka.newFolder(), SchemaSource.NONE);
  }

  private static Cluster quickToRead(Cluster cluster) {
    return new Cluster(
        Map.of("bootstrap.servers", TestKafka.bootstrapServers(), "fetch.max.wait.ms", 10),
        cluster.namespace());
  }

  private static Path newRoot() {
    Path path = TestKafka.newFolder();
    assertThat(path.toFile().mkdir()).isTrue();
    return path;
  }

  private void await(Callable<Boolean> condition) {
    Awaitility.await()
        .atMost(ofMinutes(1))
        .pollInterval(ofMillis(50))
        .pollInSameThread()
        .untilAsserted(
            () -> assertThat(condition.call()).as(() -> "after logging:\n" + log).isTrue());
  }
}
