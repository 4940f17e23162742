package io.fencelog.coordinator.faults;

import static io.fencelog.coordinator.faults.Coordinators.PATIENCE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.avro.Write;
import io.fencelog.client.Change;
import io.fencelog.client.Commit;
import io.fencelog.client.Lease;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.schemas.WireSchema;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.atomic.AtomicLong;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class WholeCommitsIT {
  private static final int KILLS = 3;

  /** Together these fill several of the producer's batches. */
  private static final int ENTRIES = 40;

  private static final Commit COMMIT =
      Commit.of(
          IntStream.range(0, ENTRIES)
              .mapToObj(i -> Change.write("k" + i, new byte[2_000]))
              .toArray(Change[]::new));

  private final Cluster cluster = TestKafka.newNamespace();
  private final String topic = cluster.namespace().writes();
  private final Coordinators coordinators = new Coordinators(cluster);
  private final AtomicLong acknowledged = new AtomicLong();
  private volatile boolean stopping;
  private boolean abortedRecords;

  @Test
  void aConsumerSeesNoPartOfACommitThoughCoordinatorsAreKilled() throws Exception {
    Map<String, Cli> running = new HashMap<>();
    var threads = Executors.newFixedThreadPool(2);
    try (var admin = cluster.admin();
        var reader = new TopicReader(cluster, topic)) {
      for (int i = 0; i <= KILLS; i++) {
        // With transactions this long, a kill leaves records to abort.
        running.put("c" + i, coordinators.serve("c" + i, "--property=commit.interval.ms=1000"));
      }
      running.values().forEach(coordinator -> coordinator.awaitOutput("ready"));
      Future<?> writing = threads.submit((Callable<?>) this::commitUntilStopped);
      Future<Long> reading = threads.submit(() -> readUntilAllIsSeen(writing));

      for (int left = KILLS + 1; left > 1; left--) {
        awaitMoreCommits(writing);
        String active = coordinators.awaitActiveOf(left, admin);
        await().atMost(PATIENCE).until(() -> reader.end() < cluster.endOffset(admin, topic));
        running.get(active).kill();
      }
      awaitMoreCommits(writing);
      stopping = true;
      writing.get();

      await().atMost(PATIENCE).until(reading::isDone);
      assertThat(reading.get()).isEqualTo(acknowledged.get() * ENTRIES);
      assertThat(abortedRecords).as("a kill aborted records").isTrue();
    } finally {
      threads.shutdownNow();
      running.values().forEach(Cli::close);
    }
  }

  private void awaitMoreCommits(Future<?> writing) {
    long wanted = acknowledged.get() + 10;
    await().atMost(PATIENCE).until(() -> writing.isDone() || acknowledged.get() >= wanted);
  }

  private long commitUntilStopped() throws InterruptedException {
    try (var fencelog = Site.connect(cluster);
        Lease lease = fencelog.lease("job").ttl(Duration.ofMinutes(10)).acquire()) {
      while (!stopping) {
        assertThat(lease.commit(COMMIT).versions()).containsOnly(acknowledged.get() + 1);
        acknowledged.incrementAndGet();
        Thread.sleep(50);
      }
    }
    return acknowledged.get();
  }

  /** Each time that it has read all that a consumer may, it must be between two commits. */
  private long readUntilAllIsSeen(Future<?> writing) throws InterruptedException {
    long seen = 0;
    long previous = 0;
    try (var reader = new TopicReader(cluster, topic)) {
      for (long from = 0; !writing.isDone() || seen < acknowledged.get() * ENTRIES; ) {
        long end = reader.end();
        reader.range(from, end);
        for (var record = reader.next(); record != null; record = reader.next()) {
          // A transaction's marker takes up only one offset.
          abortedRecords |= record.offset() - previous > ENTRIES;
          previous = record.offset();
          Write write = WireSchema.WRITE.unframeAnyVersion(record.value());
          assertThat(write.getKey()).isEqualTo("k" + seen % ENTRIES);
          assertThat(write.getVersion()).isEqualTo(seen / ENTRIES + 1);
          assertThat(write.getLastInCommit()).isEqualTo(++seen % ENTRIES == 0);
        }
        assertThat(seen % ENTRIES).as("records of a commit before offset %d", end).isZero();
        from = end;
        Thread.sleep(20);
      }
    }
    return seen;
  }
}
