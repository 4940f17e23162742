package io.fencelog.coordinator.tools.backup;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.TopicIds;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.tools.replay.Cursor;
import io.fencelog.coordinator.tools.replay.Gap;
import io.fencelog.coordinator.tools.replay.KafkaSource;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.coordinator.tools.replay.Source;
import io.fencelog.coordinator.tools.replay.Topic;
import io.fencelog.coordinator.tools.replay.UndecidableRecordException;
import io.fencelog.schemas.Namespace;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Files;
import java.nio.file.NoSuchFileException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Locale;
import java.util.Optional;
import java.util.function.Function;
import java.util.function.Supplier;
import java.util.stream.Stream;

/** A backup as its manifest was at one moment. It may be read while a later one is written. */
public final class BackupFolder implements Source {
  private final Path path;
  private final Manifest manifest;

  BackupFolder(Path path, Manifest manifest) {
    this.path = path;
    this.manifest = manifest;
  }

  /**
   * Opens a backup and checks every byte of it.
   *
   * @throws OperatorException naming the file, if it is truncated, corrupt, foreign or newer
   */
  public static BackupFolder open(Path path, Meter meter) {
    if (!Files.isDirectory(path)) {
      throw new OperatorException(path + " is not a folder: name one that `fencelog backup` wrote");
    }
    if (Files.notExists(path.resolve(Manifest.FILE))) {
      throw new OperatorException(
          "%s is not a Fencelog backup: it has no %s".formatted(path, Manifest.FILE));
    }
    var backup = new BackupFolder(path, Manifest.read(path));
    long total = backup.bytes();
    long done = 0;
    // The snapshot comes first, because a writer that is following may soon replace it.
    var files = new ArrayList<>(backup.manifest.files());
    files.sort(Comparator.comparing(part -> !part.holds(Part.STATE)));
    for (Part part : files) {
      PartReader.verify(path, part);
      done += part.bytes();
      meter.show("Verifying", done, total);
    }
    return backup;
  }

  /** A source that reads from this backup what Kafka has deleted, and the rest from Kafka. */
  public Source followedBy(Cluster cluster) {
    KafkaSource kafka = KafkaSource.open(cluster);
    try {
      BackupFolder backup = this;
      // A server may have added to the folder, and trimmed behind it, since it was opened.
      for (var later = reopen(); later.bridges(backup, kafka); later = later.reopen()) {
        backup = later;
        kafka.refresh();
      }
      backup.requireContinuedBy(kafka);
      return new SplicedSource(backup, kafka);
    } catch (RuntimeException e) {
      kafka.close();
      throw e;
    }
  }

  /** Whether this has records that Kafka has deleted, and that an earlier view lacks. */
  private boolean bridges(BackupFolder earlier, KafkaSource kafka) {
    return Stream.of(Topic.values())
        .filter(kafka::has)
        .anyMatch(topic -> earlier.end(topic) < Math.min(kafka.start(topic), end(topic)));
  }

  /**
   * The backup as it is now, for reading its records. Only the files that are new or have grown are
   * checked, and not the snapshot, which the writer may delete at any time.
   */
  BackupFolder reopen() {
    Manifest now = Manifest.read(path);
    now.files().stream()
        .filter(part -> !part.holds(Part.STATE) && !manifest.files().contains(part))
        .forEach(part -> PartReader.verify(path, part));
    return new BackupFolder(path, now);
  }

  /** Refuses a log that is not the one backed up here. */
  void requireSameLog(KafkaSource kafka) {
    String log = kafka.namespace().commands();
    if (!namespace().equals(kafka.namespace())) {
      throw new OperatorException(
          "%s is a backup of namespace %s, not of %s"
              .formatted(path, namespace(), kafka.namespace()));
    }
    if (!TopicIds.same(manifest.topicId(), kafka.topicId())) {
      throw new OperatorException(
          ("%s is a backup of another log: its topic id is %s, and that of %s is %s."
                  + " Each log, a restored one too, needs a folder of its own")
              .formatted(path, manifest.topicId(), log, kafka.topicId()));
    }
  }

  /** Refuses a log that is not the one backed up here, or that cannot be joined to the backup. */
  void requireContinuedBy(KafkaSource kafka) {
    requireSameLog(kafka);
    String log = kafka.namespace().commands();
    if (kafka.start(Topic.COMMANDS) > end(Topic.COMMANDS)) {
      throw new OperatorException(
          "%s has been trimmed up to offset %s, and %s lacks what came before: use the backup that it was trimmed with, or a copy of that"
              .formatted(log, kafka.start(Topic.COMMANDS), path));
    }
    if (!endsWithin(kafka, Topic.COMMANDS)) {
      throw new OperatorException(
          "%s no longer has the record that %s has at offset %s: Kafka has lost part of the log, so the namespace needs `fencelog restore`"
              .formatted(log, path, end(Topic.COMMANDS) - 1));
    }
  }

  /** Whether Kafka still has the output topic that was saved here, apart from retention. */
  boolean isContinuedBy(KafkaSource kafka, Topic output) {
    return kafka.has(output)
        && kafka.end(output) >= manifest.resumeOffset(output)
        && endsWithin(kafka, output);
  }

  /**
   * Whether Kafka still has a topic's last saved record unchanged, or has merely trimmed it away.
   */
  private boolean endsWithin(KafkaSource kafka, Topic topic) {
    Part last = manifest.last(topic).orElse(null);
    if (last == null || last.lastOffset() < kafka.start(topic)) {
      return true;
    }
    long until = Math.min(last.lastOffset() + 1, kafka.end(topic));
    Function<Gap, Optional<Cursor>> trimmedJustNow =
        gap -> Optional.of(read(topic, gap.from(), gap.until()));
    try (Cursor records = kafka.read(topic, last.lastOffset(), until, trimmedJustNow)) {
      LogRecord record = records.next();
      return record != null && record.checksum() == last.lastChecksum();
    }
  }

  /** A replay that starts from the snapshot, or before the genesis if there is none. */
  public Replay fromSnapshot() {
    return new Replay(
        store ->
            manifest.snapshot().ifPresent(part -> PartReader.load(path, part, store, Meter.NONE)));
  }

  /** The state after the last record up to and including an offset. */
  public Replay replayThrough(long offset, Meter meter) {
    Replay replay = manifest.snapshotEnd() - 1 <= offset ? fromSnapshot() : new Replay();
    try {
      replay.catchUp(this, offset, meter);
      return replay;
    } catch (RuntimeException e) {
      replay.close();
      throw e;
    }
  }

  /** Replays what follows the snapshot, as a restore would. */
  Optional<UndecidableRecordException> findUndecidable(Meter meter) {
    try (var snapshotter = new Snapshotter()) {
      snapshotter.catchUp(this, meter);
      return snapshotter.undecidable();
    }
  }

  /** The log's base, which is added to an offset to give a position. */
  public long base() {
    try (var replay = new Replay();
        Cursor log = read(Topic.COMMANDS)) {
      for (LogRecord record = log.next(); record != null; record = log.next()) {
        replay.apply(record);
        if (replay.genesis().isPresent()) {
          return replay.genesis().get().getBase();
        }
      }
    }
    throw new OperatorException(origin() + " is empty: it has no genesis");
  }

  public Optional<LogRecord> last(Topic topic) {
    try (Cursor records = read(topic, end(topic) - 1, end(topic))) {
      return Optional.ofNullable(records.next());
    }
  }

  long sinceSnapshot() {
    return end(Topic.COMMANDS) - manifest.snapshotEnd();
  }

  Path path() {
    return path;
  }

  Manifest manifest() {
    return manifest;
  }

  long bytes() {
    return manifest.files().stream().mapToLong(Part::bytes).sum();
  }

  long records(Topic topic) {
    return manifest.parts(topic).stream().mapToLong(Part::records).sum();
  }

  /** Says what is here, what is not, and whether a restore can replay all of it. */
  public List<String> report(Meter meter) {
    return report(findUndecidable(meter));
  }

  List<String> report(Optional<UndecidableRecordException> undecidable) {
    List<Gap> gaps = Topic.OUTPUTS.stream().flatMap(output -> gaps(output).stream()).toList();
    List<String> lines = new ArrayList<>();
    lines.add(
        String.format(
            Locale.ROOT,
            "%s holds %,d records of %s, %,d writes and %,d events, in %,d bytes, %s.",
            path,
            records(Topic.COMMANDS),
            namespace().commands(),
            records(Topic.WRITES),
            records(Topic.EVENTS),
            bytes(),
            gaps.isEmpty() ? "all verified" : "verified but with gaps"));
    lines.addAll(describe(gaps));
    undecidable.map(BackupFolder::describe).ifPresent(lines::add);
    return lines;
  }

  List<String> describe(List<Gap> gaps) {
    List<String> lines = new ArrayList<>();
    gaps.forEach(gap -> lines.add("The backup lacks " + Gaps.describe(gap, namespace()) + "."));
    if (!gaps.isEmpty()) {
      lines.add("A restore does not need those records, but an audit cannot compare them.");
    }
    return lines;
  }

  static String describe(UndecidableRecordException undecidable) {
    return "The log is saved, but cannot be replayed to its end: " + undecidable.getMessage() + ".";
  }

  @Override
  public Namespace namespace() {
    return new Namespace(manifest.namespace());
  }

  @Override
  public String origin() {
    return "the backup in " + path;
  }

  @Override
  public long committed() {
    return manifest.committed();
  }

  @Override
  public long start(Topic topic) {
    return 0;
  }

  @Override
  public long end(Topic topic) {
    return manifest.last(topic).map(part -> part.lastOffset() + 1).orElse(0L);
  }

  @Override
  public List<Gap> gaps(Topic output) {
    return Gaps.in(manifest, output);
  }

  @Override
  public Cursor read(Topic topic, long from, long until) {
    List<Supplier<Cursor>> files = new ArrayList<>();
    long reached = from;
    for (Part part : manifest.parts(topic)) {
      if (part.lastOffset() >= from && reached < until) {
        files.add(() -> PartReader.records(path, part, from, until));
        reached = part.lastOffset() + 1;
      }
    }
    return Cursor.concat(files);
  }

  @Override
  public void close() {}

  static OperatorException damaged(Path file, String finding) {
    return new OperatorException(
        "%s %s. Put back a good copy of that file, or use another backup".formatted(file, finding));
  }

  static OperatorException failure(String verb, Path file, IOException cause) {
    String why =
        cause instanceof AccessDeniedException
            ? "permission denied"
            : cause instanceof NoSuchFileException ? "it is missing" : cause.getMessage();
    return new OperatorException("cannot %s %s: %s".formatted(verb, file, why), cause);
  }
}
