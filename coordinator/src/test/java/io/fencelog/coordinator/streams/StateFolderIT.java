package io.fencelog.coordinator.streams;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.fencelog.avro.Code;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.state.Damage;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.TopicAdmin;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.audit.Audit;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** Coordinators that start on a state folder which is not what the log gives. */
@Execution(CONCURRENT)
class StateFolderIT {
  private static final int LEASES = 1_000;

  private final Cluster cluster = TestKafka.newNamespace();
  @AutoClose private final WireClient client = new WireClient(cluster);
  private final Path folder = TestKafka.newFolder();

  private Coordinator start(Path stateDir) {
    return Coordinator.start(cluster, stateDir, SchemaSource.NONE);
  }

  private static byte[] acquireAll(String holder) {
    return WireClient.framed(
        IntStream.range(0, LEASES)
            .mapToObj(i -> "acquire r%d holder=%s ttlMs=86400000".formatted(i, holder))
            .toArray(String[]::new));
  }

  private void holdAllAndStop() {
    try (var unused = start(folder)) {
      client.ask(acquireAll("A"));
    }
  }

  private void assertAllAreHeld() {
    String id = client.send(acquireAll("B"));
    assertThat(client.await(reply -> id.equals(reply.getRequestId())).getOutcomes())
        .hasSize(LEASES)
        .allMatch(outcome -> outcome.getCode() == Code.HELD);
  }

  private static void assertReloads(Coordinator coordinator, int times) {
    assertThat(coordinator.metrics().scrape())
        .containsPattern("fencelog_state_reloads_total\\S* " + times + ".0");
  }

  private static void awaitCopy(Coordinator coordinator) {
    await().atMost(1, MINUTES).until(() -> coordinator.view().settings().isPresent());
  }

  private Path rows() {
    return Damage.files(folder, "CURRENT").get(0).getParent();
  }

  @ParameterizedTest
  @ValueSource(strings = {"nothing", "a block", "a row", "the manifest"})
  void aDamagedFolderIsSetAsideAndNoHeldLeaseIsGranted(String what) throws IOException {
    holdAllAndStop();
    Path table = Damage.files(folder, ".*\\.sst").get(0);
    switch (what) {
      case "a block" -> Damage.flipBit(table, Files.size(table) / 2, 3);
      case "a row" -> Damage.spoilRow(rows(), 'L', new Random(1));
      case "the manifest" -> Files.delete(Damage.files(folder, "MANIFEST.*").get(0));
      default -> {}
    }

    try (var coordinator = start(folder)) {
      assertAllAreHeld();
      assertReloads(coordinator, what.equals("nothing") ? 0 : 1);
    }
    assertThat(Audit.run(cluster).passed()).isTrue();
  }

  @Test
  void aStandbyMendsItsCopyWhileItWaits() {
    holdAllAndStop();
    Damage.spoilRow(rows(), 'L', new Random(1));
    var active = start(TestKafka.newFolder());
    try (active) {
      client.ask("inspect r0");
      try (var standby = start(folder)) {
        awaitCopy(standby);
        assertReloads(standby, 1);
        assertThat(active.active()).isTrue();
        active.close();
        assertAllAreHeld();
        assertReloads(standby, 1);
      }
    }
  }

  @Test
  void aFolderThatWasAwayWhileItsDeletionsWereCleanedAcceptsNoStaleWrite() {
    long stale;
    try (var unused = start(folder)) {
      stale = client.ask("acquire job holder=A ttlMs=86400000").getToken();
    }
    var topics = new TopicAdmin(cluster);
    topics.set(cluster.changelog(), "segment.ms", "100");
    topics.set(cluster.changelog(), "delete.retention.ms", "100");
    topics.set(cluster.changelog(), "min.cleanable.dirty.ratio", "0.01");
    try (var unused = start(TestKafka.newFolder())) {
      client.ask("release job token=" + stale);
      client.ask(WireClient.framed("acquire job holder=B", "release job ticket=B"));
      await()
          .atMost(2, MINUTES)
          .until(
              () ->
                  client.ask("read job") != null && changelogHas("Xjob") && !changelogHas("Ljob"));
    }

    try (var coordinator = start(folder)) {
      assertThat(client.ask("write job value=x token=" + stale).getCode())
          .isEqualTo(Code.STALE_TOKEN);
      assertReloads(coordinator, 1);
    }
  }

  private boolean changelogHas(String key) {
    try (var changelog = new TopicReader(cluster, cluster.changelog())) {
      changelog.range(changelog.start(), changelog.end());
      for (var record = changelog.next(); record != null; record = changelog.next()) {
        if (key.equals(new String(record.key(), UTF_8))) {
          return true;
        }
      }
      return false;
    }
  }

  @Test
  void aStandbyChecksItsCopyInANamespaceWhereNothingHappens() throws IOException {
    try (var unused = start(folder)) {
      client.ask("inspect job");
    }
    Path copy = Damage.copy(folder, TestKafka.newFolder());
    try (var first = start(folder)) {
      await().atMost(1, MINUTES).until(first::active);
      try (var second = start(copy)) {
        awaitCopy(second);
        assertThat(second.active()).isFalse();
      }
    }
  }

  @Test
  void twoInstancesMayRunOnCopiesOfOneFolder() throws IOException {
    holdAllAndStop();
    Path copy = Damage.copy(folder, TestKafka.newFolder());
    try (var first = start(folder)) {
      await().atMost(1, MINUTES).until(first::active);
      try (var second = start(copy)) {
        await().atMost(1, MINUTES).until(() -> second.metrics().vitals().standby());
        awaitCopy(second);
        assertAllAreHeld();
        assertThat(first.active()).isTrue();
        assertReloads(second, 0);
      }
    }
  }

  @Test
  void aChangelogThatHasLostARowStopsTheCoordinatorUntilItIsDeleted() {
    holdAllAndStop();
    client.produce(cluster.changelog(), "Lr7".getBytes(UTF_8), null);

    LostLogIT.assertStaysStopped(cluster, folder, "has lost or gained records");

    new TopicAdmin(cluster).delete(cluster.changelog());
    try (var unused = start(folder)) {
      assertAllAreHeld();
    }
  }
}
