package io.fencelog.coordinator.tools.backup;

import io.fencelog.coordinator.tools.replay.Cursor;
import io.fencelog.coordinator.tools.replay.Gap;
import io.fencelog.coordinator.tools.replay.KafkaSource;
import io.fencelog.coordinator.tools.replay.Source;
import io.fencelog.coordinator.tools.replay.Topic;
import io.fencelog.schemas.Namespace;
import java.util.List;
import java.util.Optional;
import java.util.stream.Stream;

/**
 * A source that joins a backup to Kafka. It prefers Kafka's records, since those are what consumers
 * read, and uses the backup for those that Kafka has deleted.
 */
record SplicedSource(BackupFolder backup, KafkaSource kafka) implements Source {
  @Override
  public Namespace namespace() {
    return kafka.namespace();
  }

  @Override
  public String origin() {
    long start = kafka.start(Topic.COMMANDS);
    return start == 0 ? kafka.origin() : backup.origin() + " and, from offset " + start + ", Kafka";
  }

  @Override
  public long committed() {
    return Math.max(backup.committed(), kafka.committed());
  }

  @Override
  public long start(Topic topic) {
    return backup.start(topic);
  }

  @Override
  public long end(Topic topic) {
    return kafka.end(topic);
  }

  @Override
  public List<Gap> gaps(Topic output) {
    long seam = kafka.start(output);
    long saved = backup.end(output);
    Stream<Gap> inBackup = backup.gaps(output).stream().flatMap(g -> g.within(0, saved).stream());
    Stream<Gap> before =
        Stream.concat(inBackup, Stream.of(Gap.onwards(output, saved)))
            .flatMap(gap -> gap.within(0, seam).stream());
    return Stream.concat(before, kafka.gaps(output).stream().filter(gap -> gap.from() >= seam))
        .toList();
  }

  @Override
  public Cursor read(Topic topic, long from, long until) {
    long seam = kafka.start(topic);
    return Cursor.concat(
        List.of(
            () -> backup.read(topic, from, Math.min(seam, until)),
            () -> kafka.read(topic, Math.max(from, seam), until, this::savedSince)));
  }

  /** Finds the records that a trim has deleted during a long read. They were saved before that. */
  private Optional<Cursor> savedSince(Gap trimmed) {
    BackupFolder now = backup.reopen();
    Topic topic = trimmed.topic();
    boolean hasAll =
        now.end(topic) >= trimmed.until()
            && (topic == Topic.COMMANDS
                || now.gaps(topic).stream()
                    .allMatch(gap -> gap.within(trimmed.from(), trimmed.until()).isEmpty()));
    return hasAll
        ? Optional.of(now.read(topic, trimmed.from(), trimmed.until()))
        : Optional.empty();
  }

  @Override
  public void close() {
    kafka.close();
  }
}
