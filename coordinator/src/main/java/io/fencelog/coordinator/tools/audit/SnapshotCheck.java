package io.fencelog.coordinator.tools.audit;

import io.fencelog.coordinator.log.Sha256;
import io.fencelog.coordinator.state.EncodedRows;
import io.fencelog.coordinator.tools.backup.BackupFolder;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.coordinator.tools.replay.Source;
import io.fencelog.state.Progress;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.util.Optional;

/**
 * Compares a backup's snapshot with the replay from the genesis. A restore replays the rest of the
 * log on top of the snapshot, so every unexpired row is compared, not only those that a restore
 * keeps.
 */
final class SnapshotCheck {

  private static final String NO_ROWS = Sha256.hex(Sha256.start());

  private final long offset;
  private final String fingerprint;
  private boolean matched;

  private SnapshotCheck(long offset, String fingerprint) {
    this.offset = offset;
    this.fingerprint = fingerprint;
    matched = fingerprint.equals(NO_ROWS);
  }

  /** Only a backup that is read alone has a snapshot to check. */
  static SnapshotCheck of(Source source) {
    if (!(source instanceof BackupFolder backup)) {
      return new SnapshotCheck(-1, NO_ROWS);
    }
    try (Replay snapshot = backup.fromSnapshot()) {
      return of(snapshot);
    }
  }

  static SnapshotCheck of(Replay snapshot) {
    return new SnapshotCheck(snapshot.nextOffset() - 1, fingerprint(snapshot));
  }

  /** Called after each record, on the replay's thread. */
  void compare(Replay replay, long applied) {
    if (applied == offset) {
      matched = fingerprint.equals(fingerprint(replay));
    }
  }

  /** Also fails if the snapshot is of an offset that the log does not have. */
  void expectEnd() throws Difference {
    if (!matched) {
      throw new Difference(
          "the backup's snapshot is not the state that its log gives at offset " + offset);
    }
  }

  Optional<String> line() {
    return offset < 0
        ? Optional.empty()
        : Optional.of("Snapshot: matches the replay at offset " + offset);
  }

  private static String fingerprint(Replay replay) {
    long now = replay.progress().map(Progress::getLogTime).orElse(0L);
    MessageDigest digest = Sha256.start();
    var lengths = ByteBuffer.allocate(2 * Integer.BYTES);
    replay.forEachRow(
        (key, row) -> {
          if (!EncodedRows.hasExpired(key, row, now)) {
            digest.update(lengths.clear().putInt(key.length).putInt(row.length).flip());
            digest.update(key);
            digest.update(row);
          }
        });
    return Sha256.hex(digest);
  }
}
