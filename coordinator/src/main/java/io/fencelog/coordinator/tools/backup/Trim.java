package io.fencelog.coordinator.tools.backup;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.tools.replay.Cursor;
import io.fencelog.coordinator.tools.replay.Gap;
import io.fencelog.coordinator.tools.replay.KafkaSource;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Topic;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.RecordsToDelete;
import org.apache.kafka.common.TopicPartition;
import org.jspecify.annotations.Nullable;

/**
 * Deletes the start of a namespace's topics from Kafka, as far as a backup has the same records.
 */
public final class Trim {
  /**
   * How to trim.
   *
   * @param outputs whether to cut the writes and events topics as well as the log
   */
  public record Options(boolean outputs, boolean dryRun) {}

  private static final String BACKUP_ENDS = "The backup ends there.";

  private final KafkaSource kafka;
  private final BackupFolder backup;
  private final Options options;
  private final Meter meter;
  private final Map<TopicPartition, RecordsToDelete> cuts = new HashMap<>();
  private final List<String> lines = new ArrayList<>();

  private Trim(KafkaSource kafka, BackupFolder backup, Options options, Meter meter) {
    this.kafka = kafka;
    this.backup = backup;
    this.options = options;
    this.meter = meter;
  }

  /**
   * Compares each record that is to go with the backup, and only then deletes any.
   *
   * @return what was done, or would be
   */
  public static List<String> run(
      Cluster cluster, BackupFolder backup, Options options, Meter meter) {
    try (var kafka = KafkaSource.open(cluster)) {
      backup.requireContinuedBy(kafka);
      return new Trim(kafka, backup, options, meter).run(cluster);
    }
  }

  private List<String> run(Cluster cluster) {
    planLog();
    List<Gap> gaps = new ArrayList<>();
    for (Topic output : Topic.OUTPUTS) {
      if (options.outputs()) {
        planOutput(output);
      }
      gaps.addAll(backup.gaps(output));
      long saved = backup.manifest().resumeOffset(output);
      gaps.addAll(Gaps.unsaved(backup, kafka, output, saved, Long.MAX_VALUE));
    }
    if (!cuts.isEmpty() && options.dryRun()) {
      lines.add("Nothing was changed.");
    } else if (!cuts.isEmpty()) {
      try (Admin admin = cluster.admin()) {
        cluster.await(admin.deleteRecords(cuts).all());
      }
      lines.add("Only " + backup.origin() + " has them now: keep it safe, and go on adding to it.");
    }
    lines.addAll(backup.describe(gaps));
    return List.copyOf(lines);
  }

  /**
   * Plans how far to trim the log. The last record that the state applied and the last one in the
   * backup are kept, because a starting coordinator and the next backup reread them to check that
   * the log has not changed.
   */
  private void planLog() {
    long keep = backup.end(Topic.COMMANDS) - 1;
    String bound = BACKUP_ENDS;
    if (kafka.stateOffset() < keep) {
      keep = kafka.stateOffset();
      bound = "The coordinator has committed no further.";
    }
    var undecidable = backup.findUndecidable(meter);
    if (undecidable.isPresent() && undecidable.get().offset() <= keep) {
      keep = undecidable.get().offset() - 1;
      bound = "The backup can be replayed no further.";
    }
    plan(Topic.COMMANDS, keep, bound);
    undecidable.map(BackupFolder::describe).ifPresent(lines::add);
  }

  private void planOutput(Topic output) {
    if (backup.isContinuedBy(kafka, output)) {
      plan(output, backup.end(output) - 1, BACKUP_ENDS);
    } else {
      lines.add(
          output.in(kafka.namespace()) + " is gone or has lost records, so it was left alone.");
    }
  }

  private void plan(Topic topic, long keep, String bound) {
    String name = topic.in(kafka.namespace());
    long start = kafka.start(topic);
    if (keep <= start) {
      lines.add("Nothing to trim: %s starts at offset %s. %s".formatted(name, start, bound));
      return;
    }
    long records = compare(topic, start, keep);
    cuts.put(new TopicPartition(name, 0), RecordsToDelete.beforeOffset(keep));
    lines.add(
        String.format(
            Locale.ROOT,
            "%s %,d records of %s, up to offset %d. %s",
            options.dryRun() ? "Would delete" : "Deleted",
            records,
            name,
            keep,
            bound));
  }

  private long compare(Topic topic, long from, long until) {
    long count = 0;
    try (Cursor originals = kafka.read(topic, from, until);
        Cursor copies = backup.read(topic, from, until)) {
      for (LogRecord record = originals.next(); record != null; record = originals.next()) {
        LogRecord copy = copies.next();
        // Retention may delete outputs while they are being compared.
        while (copy != null && copy.offset() < record.offset() && isDeleted(topic, copy.offset())) {
          copy = copies.next();
        }
        if (!same(record, copy)) {
          throw new OperatorException(
              "%s differs from Kafka at offset %s of %s, so nothing was trimmed"
                  .formatted(backup.origin(), record.offset(), topic.in(kafka.namespace())));
        }
        count++;
        meter.show("Comparing", record.offset() + 1 - from, until - from);
      }
    }
    return count;
  }

  private boolean isDeleted(Topic topic, long offset) {
    return kafka.gaps(topic).stream().anyMatch(gap -> gap.within(offset, offset + 1).isPresent());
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
