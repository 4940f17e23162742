package io.fencelog.coordinator.backup;

import static java.util.Objects.requireNonNull;

import io.fencelog.backup.KafkaRecord;
import io.fencelog.coordinator.embedded.DataFolder;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.replay.Cursor;
import io.fencelog.coordinator.replay.KafkaSource;
import io.fencelog.coordinator.replay.Meter;
import io.fencelog.coordinator.replay.Topic;
import io.fencelog.coordinator.rules.LogRecord;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.time.Duration;
import java.util.EnumMap;
import java.util.EnumSet;
import java.util.HashMap;
import java.util.List;
import java.util.Locale;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.function.Consumer;
import org.apache.kafka.common.errors.InterruptException;

/**
 * Adds to a folder what a namespace has gained since the last run: the log, the published writes
 * and events, and a snapshot of the state. The outputs could be had from a replay, but an offline
 * audit must compare the replay with what was really published.
 *
 * <p>The log is always saved first. So the folder never has an output without its command, and
 * nothing that goes wrong with the rest can cost a command.
 */
public final class Backup implements AutoCloseable {
  private static final long MAX_FILE_PAYLOAD_BYTES = 256 << 20;

  /** The fewest records that are worth a new snapshot while following. */
  private static final long SNAPSHOT_EVERY = 1_000_000;

  private static final Set<String> HARMLESS = Set.of("fencelog.lock", Manifest.DRAFT, "lost+found");

  private final Path path;
  private final KafkaSource kafka;
  private final DataFolder lock;
  private final Consumer<String> warnings;
  private final Map<Topic, PartWriter> writers = new EnumMap<>(Topic.class);
  private final Set<Topic> skipped = EnumSet.noneOf(Topic.class);
  private BackupFolder saved;

  /** Checks the folder, and that it is this log's, before it changes anything in it. */
  public static Backup open(Cluster cluster, Path path, Meter meter, Consumer<String> warnings) {
    KafkaSource kafka = KafkaSource.open(cluster);
    DataFolder lock = null;
    try {
      if (isNew(path)) {
        blank(path, kafka).requireContinuedBy(kafka);
      } else {
        Manifest.read(path);
      }
      lock = DataFolder.lock(path);
      return new Backup(path, kafka, lock, meter, warnings);
    } catch (RuntimeException e) {
      kafka.close();
      if (lock != null) {
        lock.close();
      }
      throw e;
    }
  }

  private Backup(
      Path path, KafkaSource kafka, DataFolder lock, Meter meter, Consumer<String> warnings) {
    this.path = path;
    this.kafka = kafka;
    this.lock = lock;
    this.warnings = warnings;
    if (isNew(path)) {
      blank(path, kafka).manifest().write(path);
    }
    saved = BackupFolder.open(path, meter);
    kafka.refresh();
    saved.requireContinuedBy(kafka);
    tidy();
  }

  private static BackupFolder blank(Path path, KafkaSource kafka) {
    return new BackupFolder(
        path, new Manifest(kafka.namespace().name(), kafka.topicId(), -1, List.of()));
  }

  private static boolean isNew(Path path) {
    if (Files.exists(path.resolve(Manifest.FILE))) {
      return false;
    }
    if (Files.isDirectory(path) && !HARMLESS.containsAll(list(path))) {
      throw new OperatorException(
          "%s is not empty, and not a Fencelog backup (it has no %s): choose another folder"
              .formatted(path, Manifest.FILE));
    }
    return true;
  }

  private static List<String> list(Path folder) {
    try (var files = Files.list(folder)) {
      return files.map(file -> String.valueOf(file.getFileName())).toList();
    } catch (IOException e) {
      throw BackupFolder.failure("read", folder, e);
    }
  }

  /** Removes old snapshots, and what an interrupted run wrote and no manifest names. */
  private void tidy() {
    Map<String, Long> lengths = new HashMap<>();
    saved.manifest().files().forEach(part -> lengths.put(part.file(), part.bytes()));
    for (String name : list(path)) {
      Path file = path.resolve(name);
      Long length = lengths.get(name);
      try {
        if (length == null && Part.NAME.matcher(name).matches()) {
          Files.delete(file);
        } else if (length != null && Files.size(file) > length) {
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
    if (sinceSnapshot() > 0) {
      commit(saved.manifest().with(saved.writeSnapshot(meter)));
    }
    long added = saved.records(Topic.COMMANDS) - before;
    return List.of(
        String.format(Locale.ROOT, "Saved %,d new records of the log.", added), saved.summary());
  }

  /**
   * Saves what is new again and again, until the thread is interrupted. It waits out Kafka's
   * outages. Snapshots are made on another thread, so that they delay no record.
   */
  public void follow(Duration pause) {
    ExecutorService background = Executors.newSingleThreadExecutor();
    CompletableFuture<Part> snapshot = null;
    try {
      while (true) {
        copyIfReachable();
        if (snapshot != null && snapshot.isDone()) {
          commit(saved.manifest().with(snapshot.join()));
          snapshot = null;
        }
        long rows = saved.manifest().snapshot().map(Part::records).orElse(0L);
        if (snapshot == null && sinceSnapshot() > Math.max(SNAPSHOT_EVERY, rows)) {
          tidy();
          BackupFolder sofar = saved;
          snapshot =
              CompletableFuture.supplyAsync(() -> sofar.writeSnapshot(Meter.NONE), background);
        }
        Thread.sleep(pause.toMillis());
      }
    } catch (InterruptedException | InterruptException stopped) {
      // All that the manifest names is on disk.
    } catch (CompletionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    } finally {
      stop(background);
    }
  }

  /** Gives a snapshot that is under way the time to remove its temporary files. */
  private static void stop(ExecutorService background) {
    background.shutdownNow();
    try {
      Thread.interrupted();
      background.awaitTermination(10, TimeUnit.SECONDS);
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void copyIfReachable() {
    try {
      copy(Meter.NONE);
    } catch (RuntimeException e) {
      if (Thread.currentThread().isInterrupted()) {
        throw new InterruptException("interrupted");
      }
      if (!Cluster.isOutage(e)) {
        throw e;
      }
      checkpoint(-1);
      warnings.accept("will try again: " + e.getMessage());
    }
  }

  private long sinceSnapshot() {
    long covered = saved.manifest().snapshot().map(part -> part.lastOffset() + 1).orElse(0L);
    return saved.end(Topic.COMMANDS) - covered;
  }

  private void copy(Meter meter) {
    kafka.refresh();
    saved.requireContinuedBy(kafka);
    copy(Topic.COMMANDS, meter);
    checkpoint(-1);
    for (Topic output : List.of(Topic.WRITES, Topic.EVENTS)) {
      if (kafka.has(output) && saved.endsWithin(kafka, output)) {
        skipped.remove(output);
        copy(output, meter);
      } else if (skipped.add(output)) {
        warnings.accept(
            output.in(kafka.namespace())
                + " is gone or has lost records, so it is left out. A restore does not need it");
      }
    }
    checkpoint(skipped.isEmpty() ? kafka.committed() : -1);
  }

  private void copy(Topic topic, Meter meter) {
    long from = Math.max(saved.end(topic), kafka.start(topic));
    long until = kafka.end(topic);
    String kind = Part.kindOf(topic);
    String task = "Saving " + kind;
    try (Cursor records = kafka.read(topic, from, until)) {
      for (LogRecord record = records.next(); record != null; record = records.next()) {
        PartWriter writer = writers.get(topic);
        if (writer == null) {
          Path file = path.resolve(Part.name(kind, record.offset()));
          writer = new PartWriter(file, KafkaRecord.getClassSchema());
          writers.put(topic, writer);
        }
        writer.append(record);
        if (writer.payloadBytes() >= MAX_FILE_PAYLOAD_BYTES) {
          finish(topic);
        }
        meter.show(task, record.offset() + 1 - from, until - from);
      }
    }
  }

  /** Makes all that has been appended part of the backup. */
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
      next.write(path);
      saved = new BackupFolder(path, next);
    }
  }

  @Override
  public void close() {
    try (lock;
        kafka) {
      writers.values().forEach(PartWriter::close);
    }
  }
}
