package io.fencelog.coordinator.tools.backup;

import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Topic;
import java.time.Duration;
import java.util.Optional;
import java.util.function.Supplier;
import org.apache.kafka.common.errors.InterruptException;

/**
 * The loop of {@code fencelog backup --follow}. It has its process to itself, so unlike a server it
 * keeps a replay close behind the log, and soon warns of a record that the rules cannot decide.
 */
public final class FollowLoop implements BackupFollower.Policy {
  /**
   * The pause after a replay, as a multiple of the time that it took. The pause is needed because
   * each replay rereads the newest file from its start.
   */
  private static final int REST_FACTOR = 10;

  private static final Duration LONGEST_REST = Duration.ofSeconds(30);

  private final Backup backup;
  private final Snapshotter snapshotter;
  private long replayedEnd = -1;
  private long startedAt;
  private long restUntil = System.nanoTime();

  private FollowLoop(Backup backup) {
    this.backup = backup;
    snapshotter = backup.snapshotter();
  }

  /** Backs up continuously until the thread is interrupted. */
  public static void run(Backup backup, Duration pause) {
    var follower = new BackupFollower(backup, new FollowLoop(backup));
    try {
      while (true) {
        follower.round();
        Thread.sleep(pause.toMillis());
      }
    } catch (InterruptedException | InterruptException stopped) {
      // Stopping is safe, because everything that the manifest names is already on disk.
    } finally {
      follower.stop();
    }
  }

  @Override
  public void save() {
    backup.copyMore(Meter.NONE);
  }

  @Override
  public void outage(RuntimeException failure) {
    backup.warn("will try again: " + failure.getMessage());
  }

  @Override
  public Optional<Supplier<Optional<Part>>> nextReplay() {
    long now = System.nanoTime();
    long end = backup.saved().end(Topic.COMMANDS);
    boolean snapshotDue = backup.isSnapshotDue(BackupFollower.SNAPSHOT_EVERY);
    boolean resting = now - restUntil < 0 && !snapshotDue;
    if (resting || end <= replayedEnd || snapshotter.undecidable().isPresent()) {
      return Optional.empty();
    }
    replayedEnd = end;
    startedAt = now;
    if (snapshotDue) {
      backup.tidy();
    }
    BackupFolder sofar = backup.saved();
    return Optional.of(() -> replay(sofar, snapshotDue));
  }

  private Optional<Part> replay(BackupFolder sofar, boolean snapshotDue) {
    snapshotter.catchUp(sofar, Meter.NONE);
    return snapshotDue || snapshotter.undecidable().isPresent()
        ? snapshotter.write(sofar, backup.fence())
        : Optional.empty();
  }

  @Override
  public void replayed() {
    snapshotter.undecidable().map(BackupFolder::describe).ifPresent(backup::warn);
    long now = System.nanoTime();
    restUntil = now + Math.min(REST_FACTOR * (now - startedAt), LONGEST_REST.toNanos());
  }

  @Override
  public void replayFailed(RuntimeException failure) {
    throw failure;
  }
}
