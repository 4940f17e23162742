package io.fencelog.coordinator.faults;

import io.fencelog.coordinator.log.TopicReader;
import java.time.Duration;
import java.util.Map;
import java.util.Random;
import java.util.function.Predicate;
import org.apache.kafka.common.record.TimestampType;

/**
 * Gives the commands topic an unsafe setting for a while. The active coordinator must say so and
 * decide nothing, and go on by itself after the mend. No setting here gets to remove a record.
 */
final class SettingFaults {
  private static final String NOT_DECIDING = "Not deciding";
  private static final String WEEK_MS = String.valueOf(Duration.ofDays(7).toMillis());

  private final Site site;
  private final Random random;
  private final Node active;
  private final String log;

  SettingFaults(Site site, Random random, Node active) {
    this.site = site;
    this.random = random;
    this.active = active;
    this.log = site.cluster.namespace().commands();
  }

  void createTime() throws InterruptedException {
    long from = site.cluster.endOffset(site.admin, log);
    endure(Map.of("message.timestamp.type", "CreateTime"));
    try (var reader = new TopicReader(site.cluster, log)) {
      reader.range(from, reader.end());
      var record = reader.next();
      while (record != null && record.timestampType() != TimestampType.CREATE_TIME) {
        record = reader.next();
      }
      Site.require(record != null, "no record was appended with CreateTime");
    }
  }

  void compact() throws InterruptedException {
    endure(Map.of("cleanup.policy", "compact", "min.compaction.lag.ms", WEEK_MS));
  }

  void limitRetention() throws InterruptedException {
    endure(
        random.nextBoolean()
            ? Map.of("retention.ms", WEEK_MS)
            : Map.of("retention.bytes", String.valueOf(1L << 40)));
  }

  private void endure(Map<String, String> unsafe) throws InterruptedException {
    Predicate<String> logged = active.watchLog();
    Runnable mend = site.configure(log, unsafe);
    try {
      Site.await(active.name + " to notice " + unsafe, () -> logged.test(NOT_DECIDING));
      long noticed = System.nanoTime();
      // Longer than a worker waits for an answer, so that each begins a call meanwhile.
      Thread.sleep(random.nextInt(10_000, 14_000));
      var decided = site.history.writesSince(noticed);
      Site.require(decided.isEmpty(), "decided in spite of %s: %s".formatted(unsafe, decided));
    } finally {
      mend.run();
    }
    site.awaitWrite();
  }
}
