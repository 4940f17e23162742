package io.fencelog.coordinator.tools.backup;

import static java.util.Objects.requireNonNull;

import io.fencelog.backup.KafkaRecord;
import io.fencelog.coordinator.dev.embedded.DataFolder;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.tools.replay.Cursor;
import io.fencelog.coordinator.tools.replay.Gap;
import io.fencelog.coordinator.tools.replay.KafkaSource;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Topic;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;

/**
 * An incremental backup. It adds to a folder what a namespace has gained since the last run: the
 * log, the published writes and events, and a snapshot of the state. A replay could reproduce the
 * outputs, but they are saved so that an offline audit can compare the replay with what was really
 * published.
 *
 * <p>The log is always saved first. So the folder never has an output without its command, and a
 * failure to save the rest cannot lose a command.
 */
public final class Backup implements AutoCloseable {
  private static final long MAX_FILE_PAYLOAD_BYTES = 256 << 20;

  /**
   * Each sync ends a block, and a file is read from its start. This keeps a quiet namespace's file
   * quick to read, at about a day's worth of blocks.
   */
  private static final long MAX_FILE_SYNCS = 100_000;

  private static final Set<String> HARMLESS = Set.of("fencelog.lock", Manifest.DRAFT, "lost+found");

  private final Path path;
  private final KafkaSource kafka;
  private final DataFolder lock;
  private final WriterFence fence;
  private final Consumer<String> warnings;
  private final Map<Topic, PartWriter> writers = new EnumMap<>(Topic.class);
  private final Set<Topic> skipped = EnumSet.noneOf(Topic.class);

  /** How far this run has read each topic, which may be past its last record. */
  private final Map<Topic, Long> copied = new EnumMap<>(Topic.class);

  private final Snapshotter snapshotter = new Snapshotter();
  private volatile BackupFolder saved;

  /** Opens a backup, and checks that the folder is intact and of this log before changing it. */
  public static Backup open(Cluster cluster, Path path, Meter meter, Consumer<String> warnings) {
    return open(cluster, path, false, meter, warnings);
  }

  /**
   * Opens a backup for a server. It takes the folder from any other server, so that one that is
   * frozen cannot hold up the backup. It does not take it from {@code fencelog backup}.
   */
  static Backup takeOver(Cluster cluster, Path path, Meter meter, Consumer<String> warnings) {
    return open(cluster, path, true, meter, warnings);
  }

  private static Backup open(
      Cluster cluster, Path path, boolean sharedLock, Meter meter, Consumer<String> warnings) {
    KafkaSource kafka = KafkaSource.open(cluster);
    DataFolder lock = null;
    WriterFence fence = null;
    try {
      if (isNew(path)) {
        blank(path, kafka).requireContinuedBy(kafka);
      } else {
        // Taking the folder of another log would shut its rightful writer out.
        new BackupFolder(path, Manifest.read(path)).requireSameLog(kafka);
      }
      lock = DataFolder.lock(path, sharedLock);
      fence = WriterFence.take(path);
      return new Backup(kafka, lock, fence, meter, warnings);
    } catch (RuntimeException e) {
      try (var unusedLock = lock;
          var unusedFence = fence;
          kafka) {
        throw e;
      }
    }
  }

  Backup(
      KafkaSource kafka,
      DataFolder lock,
      WriterFence fence,
      Meter meter,
      Consumer<String> warnings) {
    this.path = fence.folder();
    this.fence = fence;
    this.kafka = kafka;
    this.lock = lock;
    this.warnings = warnings;
    if (isNew(path)) {
      fence.commit(blank(path, kafka).manifest());
    }
    saved = BackupFolder.open(path, meter);
    kafka.refresh();
    saved.requireContinuedBy(kafka);
    // After a pause, the manifest may be a successor's, whose open files must not be cut to it.
    fence.proveHeld();
    tidy();
  }

  private static BackupFolder blank(Path path, KafkaSource kafka) {
    return new BackupFolder(
        path, new Manifest(kafka.namespace().name(), kafka.topicId(), -1, List.of(), List.of()));
  }

  private static boolean isNew(Path path) {
    if (Files.exists(path.resolve(Manifest.FILE))) {
      return false;
    }
    if (Files.isDirectory(path) && !list(path).stream().allMatch(Backup::isHarmless)) {
      throw new OperatorException(
          "%s is not empty, and not a Fencelog backup (it has no %s): choose another folder"
              .formatted(path, Manifest.FILE));
    }
    return true;
  }

  private static boolean isHarmless(String name) {
    return HARMLESS.contains(name) || WriterFence.isWriter(name);
  }

  static List<String> list(Path folder) {
    try (var files = Files.list(folder)) {
      return files.map(file -> String.valueOf(file.getFileName())).toList();
    } catch (IOException e) {
      throw BackupFolder.failure("read", folder, e);
    }
  }

  /** Removes old snapshots, and anything that an interrupted run wrote beyond the manifest. */
  void tidy() {
    Map<String, Long> lengths = new HashMap<>();
    saved.manifest().files().forEach(part -> lengths.put(part.file(), part.bytes()));
    for (String name : list(path)) {
      Path file = path.resolve(name);
      Long length = lengths.get(name);
      try {
        if (length == null && Part.NAME.matcher(name).matches()) {
          fence.delete(name);
        } else if (length != null && Files.size(file) > length) {
          // This needs no fence: the manifest is older than any later writer, and none of those
          // adds to a file that it did not create.
          try (var channel = FileChannel.open(file, StandardOpenOption.WRITE)) {
            channel.truncate(length);
          }
        }
      } catch (IOException e) {
        throw BackupFolder.failure("tidy", file, e);
      }
    }
  }

  /** Saves all that Kafka has now, reads it back, and says what was done. */
  public List<String> run(Meter meter) {
    long before = saved.records(Topic.COMMANDS);
    copy(meter);
    List.copyOf(writers.keySet()).forEach(this::finish);
    snapshotter.catchUp(saved, meter);
    snapshotter.write(saved, fence).ifPresent(this::add);
    long added = saved.records(Topic.COMMANDS) - before;
    List<String> lines = new ArrayList<>();
    lines.add(String.format(Locale.ROOT, "Saved %,d new records of the log.", added));
    lines.addAll(saved.report(snapshotter.undecidable()));
    return lines;
  }

  /** What the folder holds by now. Any thread may ask. */
  BackupFolder saved() {
    return saved;
  }

  WriterFence fence() {
    return fence;
  }

  /** The replay that {@link #run} has brought up to date. */
  Snapshotter snapshotter() {
    return snapshotter;
  }

  void warn(String warning) {
    warnings.accept(warning);
  }

  void add(Part snapshot) {
    commit(saved.manifest().with(snapshot));
  }

  boolean isSnapshotDue(long fewestRecords) {
    long rows = saved.manifest().snapshot().map(Part::records).orElse(0L);
    return saved.sinceSnapshot() > Math.max(fewestRecords, rows);
  }

  /**
   * Saves what is new in Kafka, and leaves the files open for more. It may be called again after it
   * has failed from an {@linkplain Cluster#isOutage outage}, but not after any other failure.
   */
  void copyMore(Meter meter) {
    try {
      copy(meter);
    } catch (RuntimeException e) {
      if (Cluster.isOutage(e) && !Thread.currentThread().isInterrupted()) {
        checkpoint(-1);
      }
      throw e;
    }
  }

  private void copy(Meter meter) {
    kafka.refresh();
    saved.requireContinuedBy(kafka);
    copy(Topic.COMMANDS, meter);
    checkpoint(-1);
    for (Topic output : Topic.OUTPUTS) {
      if (saved.isContinuedBy(kafka, output)) {
        skipped.remove(output);
        commit(saved.manifest().withoutEndlessGap(output));
        copy(output, meter);
      } else if (skipped.add(output)) {
        checkpoint(-1);
        commit(saved.manifest().with(Gap.onwards(output, saved.manifest().resumeOffset(output))));
        warnings.accept(
            output.in(kafka.namespace())
                + " is gone or has lost records, so it is left out. A restore does not need it");
      }
    }
    checkpoint(skipped.isEmpty() && !kafka.commitsUnknown() ? kafka.committed() : -1);
  }

  private void copy(Topic topic, Meter meter) {
    long next = Math.max(saved.manifest().resumeOffset(topic), copied.getOrDefault(topic, 0L));
    long from = Math.max(next, kafka.start(topic));
    long until = kafka.end(topic);
    String kind = Part.kindOf(topic);
    String task = "Saving " + kind;
    try (Cursor records = kafka.read(topic, from, until)) {
      for (LogRecord record = records.next(); record != null; record = records.next()) {
        if (record.offset() > next) {
          recordGaps(topic, next, record.offset());
        }
        PartWriter writer = writers.get(topic);
        if (writer == null) {
          // Named after where the reading resumed, so that aborted records do not look like a gap.
          String name = Part.name(kind, saved.manifest().resumeOffset(topic));
          writer = fence.create(name, KafkaRecord.getClassSchema());
          writers.put(topic, writer);
        }
        writer.append(record);
        next = record.offset() + 1;
        if (writer.payloadBytes() >= MAX_FILE_PAYLOAD_BYTES || writer.syncs() >= MAX_FILE_SYNCS) {
          finish(topic);
        }
        meter.show(task, next - from, until - from);
      }
    }
    recordGaps(topic, next, until);
    copied.put(topic, until);
  }

  /**
   * Records what Kafka has deleted between two offsets. A gap enters the manifest after the records
   * that precede it and before those that follow, so an interrupted run cannot hide a gap.
   */
  private void recordGaps(Topic topic, long from, long until) {
    if (kafka.gaps(topic).stream().allMatch(gap -> gap.within(from, until).isEmpty())) {
      return;
    }
    checkpoint(-1);
    for (Gap gap : Gaps.unsaved(saved, kafka, topic, from, until)) {
      commit(saved.manifest().with(gap));
      warnings.accept("the backup lacks " + Gaps.describe(gap, kafka.namespace()));
    }
  }

  /** Syncs the open files and updates the manifest, so that they are part of the backup. */
  private void checkpoint(long committed) {
    Manifest next = saved.manifest().withCommitted(committed);
    for (var open : writers.entrySet()) {
      if (open.getValue().lastOffset() >= saved.end(open.getKey())) {
        next = next.with(open.getValue().sync());
      }
    }
    commit(next);
  }

  private void finish(Topic topic) {
    try (PartWriter writer = requireNonNull(writers.remove(topic))) {
      Part part = writer.sync();
      PartReader.readBack(path, part);
      commit(saved.manifest().with(part));
    }
  }

  private void commit(Manifest next) {
    if (!next.equals(saved.manifest())) {
      fence.commit(next);
      saved = new BackupFolder(path, next);
    }
  }

  @Override
  public void close() {
    try (lock;
        fence;
        kafka;
        snapshotter) {
      writers.values().forEach(PartWriter::close);
    }
  }
}
