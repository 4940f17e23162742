package io.fencelog.coordinator.tools.backup;

import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.tools.replay.Gap;
import io.fencelog.coordinator.tools.replay.KafkaSource;
import io.fencelog.coordinator.tools.replay.Topic;
import io.fencelog.schemas.Namespace;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Optional;

/** Works out which offsets of the writes and events topics a backup lacks. */
final class Gaps {
  private Gaps() {}

  /**
   * The gaps that a manifest records, and those that its files' names show. Fencelog 0.1.0 recorded
   * none, but named each file after its first record.
   */
  static List<Gap> in(Manifest manifest, Topic output) {
    List<Gap> recorded = manifest.gaps(output);
    List<Gap> all = new ArrayList<>(recorded);
    long end = 0;
    for (Part part : manifest.parts(output)) {
      var jump = new Gap(output, end, part.firstOffset());
      int commitMarker = end == 0 ? 0 : 1;
      if (jump.size() > commitMarker
          && recorded.stream().allMatch(gap -> gap.within(jump.from(), jump.until()).isEmpty())) {
        all.add(jump);
      }
      end = part.lastOffset() + 1;
    }
    all.sort(Comparator.comparingLong(Gap::from));
    return all;
  }

  /** What Kafka has deleted between two offsets, which lie past the backup's last record. */
  static List<Gap> unsaved(
      BackupFolder backup, KafkaSource kafka, Topic output, long from, long until) {
    return kafka.gaps(output).stream()
        .flatMap(gap -> gap.within(from, until).stream())
        .filter(gap -> !isCommitMarker(backup, gap))
        .toList();
  }

  /**
   * Whether a gap is only a transaction's commit marker, so that no output is missing. A quiet
   * topic ends with a marker, which retention deletes with the rest. The offset after the last
   * saved output is that marker if the backup has all of that output's transaction.
   */
  private static boolean isCommitMarker(BackupFolder backup, Gap gap) {
    if (gap.size() != 1 || gap.from() != backup.end(gap.topic())) {
      return false;
    }
    Optional<Long> position =
        backup.last(gap.topic()).map(LogRecord::value).flatMap(gap.topic()::positionIn);
    return position.isPresent() && position.get() <= backup.base() + backup.committed();
  }

  static String describe(Gap gap, Namespace namespace) {
    String topic = gap.topic().in(namespace);
    return gap.endless()
        ? "%s from offset %s on, since the topic is gone or has lost records"
            .formatted(topic, gap.from())
        : "offsets %s to %s of %s, which were aborted, or deleted before they were saved"
            .formatted(gap.from(), gap.until() - 1, topic);
  }
}
