package io.fencelog.coordinator.audit;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Genesis;
import io.fencelog.coordinator.backup.BackupFolder;
import io.fencelog.coordinator.log.Sha256;
import io.fencelog.coordinator.replay.Replay;
import io.fencelog.coordinator.rules.State;
import io.fencelog.coordinator.rules.Table;
import io.fencelog.schemas.Codec;
import io.fencelog.state.EndedLease;
import io.fencelog.state.Entry;
import io.fencelog.state.Lease;
import java.security.MessageDigest;
import java.util.Optional;
import org.apache.avro.specific.SpecificRecordBase;

/** Compares a backup's snapshot, which a restore would trust, with the replay from the genesis. */
final class SnapshotCheck {
  static final SnapshotCheck NONE = new SnapshotCheck(-1, "");

  private final long offset;
  private final String fingerprint;

  private SnapshotCheck(long offset, String fingerprint) {
    this.offset = offset;
    this.fingerprint = fingerprint;
  }

  static SnapshotCheck of(BackupFolder backup) {
    try (Replay snapshot = backup.fromSnapshot()) {
      return new SnapshotCheck(snapshot.nextOffset() - 1, fingerprint(snapshot.state()));
    }
  }

  /** Called after each record. */
  boolean contradicts(Replay replay, long applied) {
    return applied == offset && !fingerprint.equals(fingerprint(replay.state()));
  }

  Optional<String> line() {
    return offset < 0
        ? Optional.empty()
        : Optional.of("Snapshot: matches the replay at offset " + offset);
  }

  /** Of what a restore carries over. Two replays may forget old requests at different moments. */
  private static String fingerprint(State state) {
    MessageDigest digest = Sha256.start();
    add(digest, state.genesis(), new Codec<>(Genesis.getClassSchema(), Genesis::customEncode));
    add(digest, state.leases(), new Codec<>(Lease.getClassSchema(), Lease::customEncode));
    add(digest, state.ended(), new Codec<>(EndedLease.getClassSchema(), EndedLease::customEncode));
    add(digest, state.entries(), new Codec<>(Entry.getClassSchema(), Entry::customEncode));
    return Sha256.hex(digest);
  }

  private static <T extends SpecificRecordBase> void add(
      MessageDigest digest, Table<T> table, Codec<T> codec) {
    table.forEach(
        (key, row) -> {
          digest.update((key + "\n").getBytes(UTF_8));
          digest.update(codec.encode(row));
        });
    digest.update((byte) 0);
  }
}
