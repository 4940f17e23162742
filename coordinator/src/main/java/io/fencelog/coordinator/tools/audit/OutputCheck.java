package io.fencelog.coordinator.tools.audit;

import io.fencelog.avro.Settings;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.tools.replay.Cursor;
import io.fencelog.coordinator.tools.replay.Gap;
import io.fencelog.coordinator.tools.replay.Source;
import io.fencelog.coordinator.tools.replay.Topic;
import io.fencelog.schemas.Framing;
import io.fencelog.schemas.MalformedException;
import io.fencelog.schemas.WireSchema;
import java.util.Arrays;
import java.util.Comparator;
import java.util.LongSummaryStatistics;
import java.util.Optional;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * Compares one output topic, record by record and byte by byte, with what the replay gives.
 *
 * <p>Outputs may be missing only where the source has a gap, and no more of them than the gap has
 * offsets. The comparison resumes at the position and index of the first record after a gap.
 *
 * @param <T> the topic's type of record
 */
final class OutputCheck<T extends SpecificRecordBase> {
  private static final int MAX_SHOWN_CHARS = 1_000;

  private static final Comparator<SpecificRecordBase> LOG_ORDER =
      Comparator.comparingLong((SpecificRecordBase output) -> position(output))
          .thenComparingInt(output -> (Integer) output.get("index"));

  private final Source source;
  private final Topic output;
  private final String topic;
  private final WireSchema<T> schema;
  private final Cursor reader;
  private final LongSummaryStatistics uncompared = new LongSummaryStatistics();
  private long matched;
  private long pending;

  /** The topic's first record that has not been matched. It is read when it is first needed. */
  private @Nullable LogRecord head;

  private boolean fetched;
  private long nextOffset;

  /** How many more outputs may have been deleted before {@link #head}. */
  private long deletable;

  /** {@link #head} decoded, if it follows a gap and is readable. */
  private @Nullable T afterGap;

  private boolean topicLost;

  OutputCheck(Source source, Topic output, WireSchema<T> schema, Cursor reader) {
    this.source = source;
    this.output = output;
    this.topic = output.in(source.namespace());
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

  /** Says which outputs had been deleted, if any. */
  Optional<String> line() {
    return uncompared.getCount() == 0
        ? Optional.empty()
        : Optional.of(
            "Missing:  %s records of %s, at positions %s to %s, were deleted and could not be compared"
                .formatted(uncompared.getCount(), topic, uncompared.getMin(), uncompared.getMax()));
  }

  private @Nullable LogRecord peek() {
    if (!fetched) {
      fetched = true;
      head = reader.next();
      long until = head == null ? Long.MAX_VALUE : head.offset();
      deletable = 0;
      if (until > nextOffset) {
        for (Gap gap : source.gaps(output)) {
          deletable += gap.within(nextOffset, until).map(Gap::size).orElse(0L);
          topicLost |= gap.endless();
        }
      }
      afterGap = deletable > 0 && head != null ? decodeIfReadable(head) : null;
    }
    return head;
  }

  /** The topic must have no more records. */
  void expectEnd() throws Difference {
    LogRecord extra = peek();
    if (extra != null) {
      throw difference(
          topic + " has an extra record at offset " + extra.offset(), "nothing", show(extra));
    }
  }

  /**
   * Checks that the topic's next record is the expected one. If the expected record has not been
   * committed yet, the topic may end instead.
   */
  void expect(byte @Nullable [] key, Settings settings, T expected, boolean committed)
      throws Difference {
    LogRecord found = peek();
    if (found == null && !committed && !topicLost) {
      pending++;
      return;
    }
    if (deletable > 0
        && (found == null || (afterGap != null && LOG_ORDER.compare(expected, afterGap) < 0))) {
      deletable--;
      uncompared.accept(position(expected));
      return;
    }
    if (found == null) {
      throw difference(topic + " lacks a record", cut(expected.toString()), "nothing");
    }
    if (!Arrays.equals(found.value(), schema.frame(settings, expected))
        || !Arrays.equals(found.key(), key)) {
      String where = Arrays.equals(found.key(), key) ? "" : ", and has another key";
      throw difference(
          topic + " differs at offset " + found.offset() + where,
          cut(expected.toString()),
          show(found));
    }
    matched++;
    nextOffset = found.offset() + 1;
    fetched = false;
  }

  private @Nullable T decodeIfReadable(LogRecord record) {
    try {
      return decode(record);
    } catch (MalformedException e) {
      return null;
    }
  }

  private static long position(SpecificRecordBase output) {
    return (Long) output.get("position");
  }

  /** A record after a gap may be of a later rule version than the replay has reached. */
  private T decode(LogRecord record) {
    return schema.unframeAnyVersion(record.value());
  }

  private static Difference difference(String where, String expected, String found) {
    return new Difference(where, "the replay gives: " + expected, "the topic has:    " + found);
  }

  private String show(LogRecord record) {
    try {
      return cut(decode(record).toString())
          + " under schema id "
          + Framing.schemaId(record.value());
    } catch (MalformedException e) {
      return "an unreadable record: " + e.getMessage();
    }
  }

  private static String cut(String text) {
    return text.length() <= MAX_SHOWN_CHARS ? text : text.substring(0, MAX_SHOWN_CHARS) + "...";
  }
}
