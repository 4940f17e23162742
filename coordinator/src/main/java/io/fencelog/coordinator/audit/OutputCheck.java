package io.fencelog.coordinator.audit;

import static java.util.Objects.requireNonNull;

import io.fencelog.coordinator.replay.Cursor;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.schemas.Framing;
import io.fencelog.schemas.MalformedException;
import io.fencelog.schemas.WireSchema;
import java.util.Arrays;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * Compares one output topic, record by record and byte by byte, with what the replay gives.
 *
 * @param <T> the topic's type of record
 */
final class OutputCheck<T extends SpecificRecordBase> {
  private static final int MAX_SHOWN_CHARS = 1_000;

  private final String topic;
  private final WireSchema<T> schema;
  private final Cursor reader;
  private long matched;
  private long pending;

  OutputCheck(String topic, WireSchema<T> schema, Cursor reader) {
    this.topic = topic;
    this.schema = schema;
    this.reader = reader;
  }

  long matched() {
    return matched;
  }

  /** How many of the replay's records the coordinator had yet to commit. */
  long pending() {
    return pending;
  }

  /** The topic must have no more records. */
  void expectEnd() throws Difference {
    LogRecord extra = reader.next();
    if (extra != null) {
      throw difference(
          topic + " has an extra record at offset " + extra.offset(), "nothing", show(extra));
    }
  }

  /**
   * The topic's next record must be this one. Unless it is committed, the topic may end instead.
   */
  void expect(byte @Nullable [] key, int schemaId, T expected, boolean committed)
      throws Difference {
    LogRecord found = reader.next();
    if (found == null && !committed) {
      pending++;
      return;
    }
    if (found == null) {
      throw difference(topic + " lacks a record", cut(expected.toString()), "nothing");
    }
    if (!Arrays.equals(found.value(), schema.codec().frame(schemaId, expected))
        || !Arrays.equals(found.key(), key)) {
      String where = Arrays.equals(found.key(), key) ? "" : ", and has another key";
      throw difference(
          topic + " differs at offset " + found.offset() + where,
          cut(expected.toString()),
          show(found));
    }
    matched++;
  }

  private static Difference difference(String where, String expected, String found) {
    return new Difference(where, "the replay gives: " + expected, "the topic has:    " + found);
  }

  private String show(LogRecord record) {
    try {
      int id = Framing.schemaId(record.value());
      return cut(schema.codec().unframe(requireNonNull(record.value())).toString())
          + " under schema id "
          + id;
    } catch (MalformedException e) {
      return "an unreadable record: " + e.getMessage();
    }
  }

  private static String cut(String text) {
    return text.length() <= MAX_SHOWN_CHARS ? text : text.substring(0, MAX_SHOWN_CHARS) + "...";
  }
}
