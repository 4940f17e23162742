package io.fencelog.coordinator.tools.backup;

import io.fencelog.backup.KafkaRecord;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.tools.replay.Cursor;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.RecordedLog;
import io.fencelog.coordinator.tools.replay.Topic;
import java.nio.file.Path;
import java.util.List;

/** Makes a backup without Kafka. */
public final class SavedLog {
  private SavedLog() {}

  /** Writes a file for each topic, a snapshot and the manifest into an empty folder. */
  public static Manifest write(RecordedLog log, Path folder) {
    var manifest =
        new Manifest("fencelog", "topic", log.committed, List.of(), List.copyOf(log.gaps));
    for (Topic topic : Topic.values()) {
      Path file = folder.resolve(Part.name(Part.kindOf(topic), 0));
      try (var writer = new PartWriter(file, folder, KafkaRecord.getClassSchema());
          Cursor records = log.read(topic)) {
        for (LogRecord record = records.next(); record != null; record = records.next()) {
          writer.append(record);
        }
        manifest = manifest.with(writer.sync());
      }
    }
    var backup = new BackupFolder(folder, manifest);
    try (var snapshotter = new Snapshotter();
        var fence = WriterFence.take(folder)) {
      snapshotter.catchUp(backup, Meter.NONE);
      manifest = manifest.with(snapshotter.write(backup, fence).orElseThrow());
    }
    manifest.write(folder, folder);
    return manifest;
  }
}
