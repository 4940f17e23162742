package io.fencelog.coordinator.tools.backup;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.rules.Store;
import io.fencelog.coordinator.server.http.limits.LeaseMemory;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Replay;
import java.nio.file.Path;
import java.util.List;
import java.util.concurrent.Semaphore;
import org.apache.kafka.common.errors.InterruptException;

/**
 * Makes one snapshot in a coordinator's process. A replay costs as much as deciding, and keeps its
 * own copy of the live leases in the heap. So it exists only while a snapshot is being made, works
 * for a quarter of the time, and gives up if it needs more than its share of the heap or the disk.
 */
final class BackgroundSnapshot {
  /** The namespaces of a process share its heap, so they take turns. */
  private static final Semaphore TURN = new Semaphore(1, true);

  private static final long SLICE = MILLISECONDS.toNanos(20);
  private static final int REST_FACTOR = 3;

  /** The pause after measuring the leases, as a multiple of the time that it took. */
  private static final int MEASURE_FACTOR = 20;

  private final long heap;
  private final List<DiskReserve> disks;
  private long sliceStart = System.nanoTime();
  private long nextMeasure = sliceStart;

  private BackgroundSnapshot(Path folder, ServerBackupTuning tuning) {
    heap = tuning.snapshotHeap();
    disks =
        List.of(
            new DiskReserve(folder, tuning.diskReserve()),
            new DiskReserve(Path.of(System.getProperty("java.io.tmpdir")), tuning.diskReserve()));
  }

  /** Writes the state at the end of a backup to a file that no manifest names yet. */
  static Part make(BackupFolder backup, WriterFence fence, ServerBackupTuning tuning) {
    try {
      TURN.acquire();
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    }
    try {
      return new BackgroundSnapshot(backup.path(), tuning).make(backup, fence);
    } finally {
      TURN.release();
    }
  }

  private Part make(BackupFolder backup, WriterFence fence) {
    disks.forEach(DiskReserve::check);
    try (var replay = new Replay(store -> load(backup, store))) {
      replay.catchUp(
          backup,
          (task, done, total) -> {
            if (System.nanoTime() - nextMeasure >= 0) {
              requireRoomFor(replay.state());
            }
            pace();
          });
      // The next snapshot starts by loading this one.
      requireRoomFor(replay.state());
      return Snapshotter.write(replay, fence, this::pace);
    }
  }

  /** Measures the leases while they are still outside the heap. */
  private void load(BackupFolder backup, Store store) {
    Meter paced = (task, done, total) -> pace();
    backup
        .manifest()
        .snapshot()
        .ifPresent(last -> PartReader.load(backup.path(), last, store, paced));
    requireRoomFor(new StateQueries(store));
  }

  private void requireRoomFor(StateQueries state) {
    long start = System.nanoTime();
    if (LeaseMemory.sizeOf(state) > heap) {
      throw new OperatorException(
          ("its replay needs more than the %d MiB of heap that it may use for leases: give every"
                  + " coordinator a larger -Xmx. Until then a restore is slower, but loses nothing")
              .formatted(heap >> 20));
    }
    nextMeasure = start + MEASURE_FACTOR * (System.nanoTime() - start);
  }

  private void pace() {
    long worked = System.nanoTime() - sliceStart;
    if (worked < SLICE) {
      return;
    }
    disks.forEach(DiskReserve::check);
    try {
      // A long slice was a pause of the whole process, or a wait for the disk.
      NANOSECONDS.sleep(REST_FACTOR * Math.min(worked, 10 * SLICE));
    } catch (InterruptedException e) {
      throw new InterruptException(e);
    }
    sliceStart = System.nanoTime();
  }
}
