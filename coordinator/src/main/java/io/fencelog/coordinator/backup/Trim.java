package io.fencelog.coordinator.backup;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.replay.Cursor;
import io.fencelog.coordinator.replay.KafkaSource;
import io.fencelog.coordinator.replay.Meter;
import io.fencelog.coordinator.replay.Source;
import io.fencelog.coordinator.replay.Topic;
import io.fencelog.coordinator.rules.LogRecord;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Deletes the start of a log from Kafka, as far as neither a coordinator nor a restore needs it.
 */
public final class Trim {
  private Trim() {}

  /**
   * Compares each record that is to go with the backup, and only then deletes any.
   *
   * @return what was done, or would be
   */
  public static List<String> run(
      Cluster cluster, BackupFolder backup, boolean dryRun, Meter meter) {
    try (var kafka = KafkaSource.open(cluster)) {
      backup.requireContinuedBy(kafka);
      String log = cluster.namespace().commands();
      long start = kafka.start(Topic.COMMANDS);
      long lastSaved = backup.end(Topic.COMMANDS) - 1;
      // Both records stay: a starting coordinator and the next backup each read theirs again, to
      // see that the log is still the one they know.
      long keep = Math.min(lastSaved, kafka.committed());
      String bound =
          lastSaved <= kafka.committed()
              ? "The backup ends there."
              : "The coordinator has committed no further.";
      if (keep <= start) {
        return List.of("Nothing to trim: %s starts at offset %s. %s".formatted(log, start, bound));
      }
      long records = compare(kafka, backup, start, keep, meter);
      if (!dryRun) {
        try (Admin admin = cluster.admin()) {
          var cut = Map.of(new TopicPartition(log, 0), RecordsToDelete.beforeOffset(keep));
          cluster.await(admin.deleteRecords(cut).all());
        }
      }
      return List.of(
          String.format(
              Locale.ROOT,
              "%s %,d records of %s, up to offset %d. %s",
              dryRun ? "Would delete" : "Deleted",
              records,
              log,
              keep,
              bound),
          dryRun
              ? "Nothing was changed."
              : "Only " + backup.origin() + " has them now: keep it safe, and go on adding to it.");
    }
  }

  private static long compare(Source kafka, Source backup, long from, long until, Meter meter) {
    long count = 0;
    try (Cursor originals = kafka.read(Topic.COMMANDS, from, until);
        Cursor copies = backup.read(Topic.COMMANDS, from, until)) {
      for (LogRecord record = originals.next(); record != null; record = originals.next()) {
        if (!same(record, copies.next())) {
          throw new OperatorException(
              "%s differs from Kafka at offset %s, so nothing was trimmed"
                  .formatted(backup.origin(), record.offset()));
        }
        count++;
        meter.show("Comparing", record.offset() + 1 - from, until - from);
      }
    }
    return count;
  }

  private static boolean same(LogRecord original, @Nullable LogRecord copy) {
    return copy != null
        && original.offset() == copy.offset()
        && original.appendTime() == copy.appendTime()
        && Arrays.equals(original.key(), copy.key())
        && Arrays.equals(original.value(), copy.value())
        && original.headers().size() == copy.headers().size()
        && original.headers().entrySet().stream()
            .allMatch(h -> Arrays.equals(h.getValue(), copy.headers().get(h.getKey())));
  }
}
