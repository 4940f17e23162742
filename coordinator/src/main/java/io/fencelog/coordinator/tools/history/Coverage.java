package io.fencelog.coordinator.tools.history;

import io.fencelog.coordinator.log.OperatorException;
import java.time.Instant;
import java.time.ZoneId;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * How much of the span that was asked for a history had to go on.
 *
 * @param log the topic, and where it was read
 * @param restored whether an earlier log came before the genesis
 * @param first the first record in the span, if there is one
 * @param end the log's last record, or null if the log goes on past the span
 */
public record Coverage(
    String log,
    Span asked,
    Point genesis,
    boolean restored,
    @Nullable Point first,
    @Nullable Point last,
    @Nullable Point end) {

  /** A record's position and append time. */
  record Point(long position, long time) {
    String describe(ZoneId zone) {
      return "position %s (%s)".formatted(position, HistoryJson.time(time, zone));
    }
  }

  /** Fails if the span ends before the log begins. */
  Coverage requireBegun() {
    if (asked.until().isBefore(genesis.position(), genesis.time())) {
      throw new OperatorException(
          "this log begins later, at position %s (%s). If it was restored, read the earlier log's backup with --backup and --offline"
              .formatted(genesis.position(), Instant.ofEpochMilli(genesis.time())));
    }
    return this;
  }

  /**
   * Says what was asked for, what was covered, and where that falls short.
   *
   * @param readAt when Kafka was asked for the log's end, or null if only a backup was read
   */
  public List<String> lines(ZoneId zone, @Nullable Instant readAt) {
    List<String> lines = new ArrayList<>();
    if (asked.since().isTime() || asked.until().isTime()) {
      lines.add(
          "Asked:    from %s to %s"
              .formatted(asked.since().describe(zone), asked.until().describe(zone)));
    }
    lines.add(
        first == null || last == null
            ? "Covered:  nothing, since " + log + " has no record in that span"
            : "Covered:  %s to %s of %s".formatted(first.describe(zone), last.describe(zone), log));
    if (restored && asked.since().isBefore(genesis.position(), genesis.time())) {
      lines.add(
          "Missing:  all before %s, where the namespace was restored. Read the earlier log's backup with --backup and --offline"
              .formatted(genesis.describe(zone)));
    } else if (asked.since().isTime() && asked.since().value() < genesis.time()) {
      lines.add("Note:     the log begins at " + genesis.describe(zone));
    }
    if (end != null && asked.until().isAfter(end.position(), end.time())) {
      if (readAt == null) {
        lines.add("Missing:  all after %s, where the backup ends".formatted(end.describe(zone)));
      } else if (isOpenAt(readAt)) {
        lines.add("Missing:  all after %s, which is yet to come".formatted(end.describe(zone)));
      }
    }
    return lines;
  }

  /** An idle log has no records, so a span that is over is whole even if the log ends within it. */
  private boolean isOpenAt(Instant now) {
    Moment until = asked.until();
    return until.isTime() ? until.value() > now.toEpochMilli() : !until.equals(Moment.END);
  }
}
