package io.fencelog.coordinator.tools.audit.invariants;

import java.nio.ByteBuffer;
import java.util.List;
import java.util.Locale;
import java.util.zip.CRC32C;
import org.jspecify.annotations.Nullable;

/** What the checks remember of one task. */
final class TaskNote {
  /** No output says when a delay is over, so ready and delayed tasks are both waiting. */
  enum Phase {
    ABSENT,
    WAITING,
    RUNNING,
    FINISHED,
    FAILED;

    String word() {
      return name().toLowerCase(Locale.ROOT);
    }
  }

  private static final List<Phase> PHASES = List.of(Phase.values());

  Phase phase = Phase.ABSENT;
  long attempts;
  long maxAttempts;
  long valueChecksum;

  /** The log time before which it must not be granted, by the delay with which it was added. */
  long notBefore;

  /** While it is running: its lease's token, and whether that was taken up. */
  long token;

  boolean confirmed;

  /** When it finished or failed, in Unix milliseconds. */
  long endedAt;

  static TaskNote waiting(int maxAttempts, @Nullable ByteBuffer value, long notBefore) {
    var task = new TaskNote();
    task.phase = Phase.WAITING;
    task.maxAttempts = maxAttempts;
    task.valueChecksum = checksum(value);
    task.notBefore = notBefore;
    return task;
  }

  static long checksum(@Nullable ByteBuffer value) {
    var sum = new CRC32C();
    if (value != null) {
      sum.update(value.duplicate());
    }
    return sum.getValue();
  }

  boolean runsUnder(long lease) {
    return phase == Phase.RUNNING && token == lease;
  }

  static TaskNote load(Notes notes, String resource) {
    var task = new TaskNote();
    ByteBuffer note = notes.get("task " + resource);
    if (note != null) {
      task.phase = PHASES.get((int) note.getLong());
      task.attempts = note.getLong();
      task.maxAttempts = note.getLong();
      task.valueChecksum = note.getLong();
      task.notBefore = note.getLong();
      task.token = note.getLong();
      task.confirmed = note.getLong() != 0;
      task.endedAt = note.getLong();
    }
    return task;
  }

  void save(Notes notes, String resource) {
    notes.putNumbers(
        "task " + resource,
        PHASES.indexOf(phase),
        attempts,
        maxAttempts,
        valueChecksum,
        notBefore,
        token,
        confirmed ? 1 : 0,
        endedAt);
  }
}
