package io.fencelog.coordinator.tools.audit;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.EntryInfo;
import io.fencelog.avro.Genesis;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.TaskInfo;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.tools.replay.Cursor;
import io.fencelog.coordinator.tools.replay.Replay;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * A record and what its replay gave. The checks run on another thread, by which time the replay has
 * moved on, so this holds everything that they need.
 *
 * @param genesis with the settings after the record, or null if the log has none yet
 */
record Replayed(LogRecord record, Decision decision, @Nullable Genesis genesis) {
  private static final int OBJECT_BYTES = 300;

  /** Applies the log's next record, if there is one. */
  static @Nullable Replayed next(Cursor log, Replay replay, SnapshotCheck snapshot) {
    LogRecord record = log.next();
    if (record == null) {
      return null;
    }
    Decision decision = replay.apply(record);
    snapshot.compare(replay, record.offset());
    return new Replayed(record, decision, replay.genesis().orElse(null));
  }

  /** Estimates the heap size. A small record can read large values or pages, or end many leases. */
  long heapBytes() {
    long bytes = OBJECT_BYTES * (1L + decision.events().size() + decision.writes().size());
    bytes += record.key() == null ? 0 : record.key().length;
    bytes += record.value() == null ? 0 : 2L * record.value().length;
    for (byte[] header : record.headers().values()) {
      bytes += OBJECT_BYTES + header.length;
    }
    for (Decision.Delivery delivery : decision.deliveries()) {
      for (Outcome outcome : delivery.reply().getOutcomes()) {
        bytes += heapBytes(outcome);
      }
    }
    return bytes;
  }

  private static long heapBytes(Outcome outcome) {
    long bytes =
        (long) OBJECT_BYTES + (outcome.getValue() == null ? 0 : outcome.getValue().remaining());
    for (TaskInfo task : requireNonNullElse(outcome.getTasks(), List.<TaskInfo>of())) {
      bytes += OBJECT_BYTES + task.getValue().remaining();
    }
    for (EntryInfo entry : requireNonNullElse(outcome.getEntries(), List.<EntryInfo>of())) {
      bytes += OBJECT_BYTES + entry.getValue().remaining();
    }
    return bytes
        + (outcome.getLeases() == null ? 0L : (long) OBJECT_BYTES * outcome.getLeases().size());
  }
}
