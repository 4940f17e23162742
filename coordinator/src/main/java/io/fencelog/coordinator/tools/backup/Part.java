package io.fencelog.coordinator.tools.backup;

import io.fencelog.coordinator.tools.replay.Topic;
import java.util.Locale;
import java.util.regex.Pattern;

/**
 * One file of a backup.
 *
 * @param bytes the length of the valid part of the file. An interrupted run may have left more
 * @param sha256 the hash of those bytes
 * @param lastOffset the offset of its last record; in a snapshot, of the last record applied
 * @param lastChecksum that record's checksum, to tell whether Kafka still has the same record
 */
record Part(
    String file, long bytes, String sha256, long records, long lastOffset, int lastChecksum) {
  static final String STATE = "state";
  static final Pattern NAME = Pattern.compile("(commands|writes|events|state)-[0-9]{19}\\.avro");

  Part {
    if (!NAME.matcher(file).matches()) {
      throw new IllegalArgumentException("not the name of a backup's file");
    }
  }

  static String kindOf(Topic topic) {
    return topic.name().toLowerCase(Locale.ROOT);
  }

  /** Names sort by offset. */
  static String name(String kind, long offset) {
    return String.format(Locale.ROOT, "%s-%019d.avro", kind, offset);
  }

  /** The offset in the file's name. */
  long firstOffset() {
    return Long.parseLong(file, file.indexOf('-') + 1, file.indexOf('.'), 10);
  }

  boolean holds(String kind) {
    return file.startsWith(kind);
  }
}
