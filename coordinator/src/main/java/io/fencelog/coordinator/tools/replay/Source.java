package io.fencelog.coordinator.tools.replay;

import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.schemas.Namespace;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A namespace's records as of one moment, from Kafka, a backup or both. The view is consistent even
 * while the namespace is busy: every output in it comes from a command in it, and the outputs of
 * all commands through {@link #committed} must have been published.
 */
public interface Source extends AutoCloseable {
  Namespace namespace();

  /** Where the records come from, in words. */
  String origin();

  /** The last offset of the log whose outputs must have been published, or -1. */
  long committed();

  /** The first offset that has not been deleted. */
  long start(Topic topic);

  /** An offset above that of the last record. */
  long end(Topic topic);

  /** Where an output topic's records have been deleted, in order. Reading it may reveal more. */
  List<Gap> gaps(Topic output);

  /** The records with {@code from <= offset < until}. One cursor of a topic is open at a time. */
  Cursor read(Topic topic, long from, long until);

  /** All that there is of a topic. */
  default Cursor read(Topic topic) {
    return read(topic, start(topic), end(topic));
  }

  /**
   * The log from an offset on, for a replay.
   *
   * @throws OperatorException if some of that has been trimmed
   */
  default Cursor log(long from, Meter meter) {
    if (start(Topic.COMMANDS) > from) {
      throw new OperatorException(
          "%s has been trimmed up to offset %s: name the backup that holds the rest with --backup"
              .formatted(namespace().commands(), start(Topic.COMMANDS)));
    }
    long end = end(Topic.COMMANDS);
    Cursor records = read(Topic.COMMANDS, from, end);
    return new Cursor() {
      @Override
      public @Nullable LogRecord next() {
        LogRecord record = records.next();
        meter.show("Replaying", (record == null ? end : record.offset()) - from, end - from);
        return record;
      }

      @Override
      public void close() {
        records.close();
      }
    };
  }

  @Override
  void close();
}
