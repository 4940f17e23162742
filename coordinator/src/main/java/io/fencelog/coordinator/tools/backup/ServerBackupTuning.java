package io.fencelog.coordinator.tools.backup;

import io.fencelog.coordinator.tools.admin.LeaseCapacity;
import java.time.Duration;
import java.util.function.LongUnaryOperator;

/**
 * The intervals and limits of a {@link ServerBackup}.
 *
 * @param pause between two rounds of saving
 * @param patience how long an instance's view of the folder may lag, as network storage's caches
 *     make it do. After that, the instance objects to trimming
 * @param snapshotEvery the fewest records that are worth a new snapshot
 * @param snapshotHeap the bytes of heap that a snapshot's replay may fill with leases
 * @param diskReserve the bytes to leave free on a disk of a given size
 */
record ServerBackupTuning(
    Duration pause,
    Duration patience,
    long snapshotEvery,
    long snapshotHeap,
    LongUnaryOperator diskReserve) {
  static final ServerBackupTuning DEFAULT =
      new ServerBackupTuning(
          Duration.ofSeconds(1),
          Duration.ofMinutes(1),
          BackupFollower.SNAPSHOT_EVERY,
          LeaseCapacity.bytes(Runtime.getRuntime().maxMemory()) / 2,
          size -> Math.min(1L << 30, size / 20));

  /** Between two looks at the folder by an instance that does not write to it. */
  Duration betweenLooks() {
    return pause.multipliedBy(5);
  }

  /** Long enough for an instance with another folder to object. */
  Duration beforeFirstTrim() {
    return patience.multipliedBy(2);
  }

  /** Long enough for the instance that objected to restart, and object again. */
  Duration objectionLasts() {
    return patience.multipliedBy(10);
  }

  /** The longest wait between two trims, and the wait after a failed snapshot. */
  Duration longestRest() {
    return patience.multipliedBy(10);
  }

  /** The longest wait before another attempt to save. */
  Duration longestBackoff() {
    return pause.multipliedBy(60);
  }
}
