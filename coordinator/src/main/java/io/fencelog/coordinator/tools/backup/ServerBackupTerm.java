package io.fencelog.coordinator.tools.backup;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.tools.backup.ServerBackupStatus.Step;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Topic;
import java.time.Duration;
import java.time.Instant;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One instance's time as the writer of a backup. The caller's thread saves records. Snapshots and
 * trims each have a thread of their own, so that neither a slow one nor a failed one delays that.
 */
final class ServerBackupTerm implements BackupFollower.Policy, AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(ServerBackup.class);

  /** The least pause after a trim, as a multiple of the time that it took. */
  private static final int TRIM_REST_FACTOR = 4;

  private final Cluster cluster;
  private final ServerBackup.Options options;
  private final ServerBackupTuning tuning;
  private final BackupGroup group;
  private final ServerBackupStatus status;
  private final BooleanSupplier active;
  private final DiskReserve disk;
  private final Backup backup;
  private final BackupFollower follower;

  private long nextSnapshot = System.nanoTime();
  private boolean trimming;

  /** Takes the folder over, and verifies it. */
  ServerBackupTerm(
      Cluster cluster,
      ServerBackup.Options options,
      ServerBackupTuning tuning,
      BackupGroup group,
      ServerBackupStatus status,
      BooleanSupplier active) {
    this.cluster = cluster;
    this.options = options;
    this.tuning = tuning;
    this.group = group;
    this.status = status;
    this.active = active;
    var folder = options.folderOf(cluster.namespace());
    new DiskReserve(options.root(), tuning.diskReserve()).check();
    disk = new DiskReserve(folder, tuning.diskReserve());
    backup =
        Backup.takeOver(
            cluster,
            folder,
            (task, done, total) -> requireActive(active),
            warning -> LOG.warn("In {}, {}", folder, warning));
    follower = new BackupFollower(backup, this);
  }

  private static void requireActive(BooleanSupplier active) {
    if (!active.getAsBoolean() || Thread.currentThread().isInterrupted()) {
      throw new CancellationException("no longer active");
    }
  }

  /** Saves what is new, tells the other instances, and starts whatever else is due. */
  void round() {
    Duration age = options.trimAfter();
    if (follower.round() && age != null && !trimming) {
      trimming = true;
      follower.background().execute(() -> keepTrimming(age));
    }
  }

  @Override
  public void save() {
    Instant began = Instant.now();
    disk.check();
    backup.copyMore(
        (task, done, total) -> {
          requireActive(active);
          disk.show(task, done, total);
        });
    // An idle namespace writes nothing, and so would not notice that its folder has gone.
    backup.fence().requireHeld();
    BackupFolder saved = backup.saved();
    group.reportProgress(
        new BackupGroup.Mark(saved.manifest().topicId(), saved.end(Topic.COMMANDS), began));
    status.savedAsOf(began);
    status.succeeded(Step.SAVE);
  }

  /** The term goes on, since a new one would first read the whole folder again. */
  @Override
  public void outage(RuntimeException failure) {
    status.failed(Step.SAVE, failure);
  }

  @Override
  public Optional<Supplier<Optional<Part>>> nextReplay() {
    if (System.nanoTime() - nextSnapshot < 0 || !backup.isSnapshotDue(tuning.snapshotEvery())) {
      return Optional.empty();
    }
    backup.tidy();
    BackupFolder sofar = backup.saved();
    return Optional.of(() -> Optional.of(BackgroundSnapshot.make(sofar, backup.fence(), tuning)));
  }

  @Override
  public void replayed() {
    status.succeeded(Step.SNAPSHOT);
  }

  @Override
  public void replayFailed(RuntimeException failure) {
    report(Step.SNAPSHOT, failure);
    nextSnapshot = System.nanoTime() + tuning.longestRest().toNanos();
  }

  private void keepTrimming(Duration age) {
    try {
      Thread.sleep(tuning.beforeFirstTrim().toMillis());
      while (!follower.background().isShutdown()) {
        long start = System.nanoTime();
        try {
          trim(age);
          status.succeeded(Step.TRIM);
        } catch (RuntimeException e) {
          report(Step.TRIM, e);
        }
        var took = Duration.ofNanos(System.nanoTime() - start);
        Duration rest =
            Collections.max(
                List.of(tuning.pause(), age.dividedBy(4), took.multipliedBy(TRIM_REST_FACTOR)));
        Thread.sleep(Math.min(rest.toMillis(), tuning.longestRest().toMillis()));
      }
    } catch (InterruptedException closed) {
      Thread.currentThread().interrupt();
    }
  }

  /**
   * A trim that pauses after its last check is still safe when it wakes. It deletes only what a
   * manifest has named and a coordinator has committed, and neither ever goes back.
   */
  private void trim(Duration age) {
    requireNoObjection();
    BackupFolder saved = backup.saved();
    for (Topic topic : Topic.values()) {
      saved.manifest().parts(topic).forEach(part -> PartReader.requirePresent(saved.path(), part));
    }
    Meter meter = (task, done, total) -> requireActive(active);
    Map<String, Long> starts =
        Trim.olderThan(
            Instant.now().minus(age),
            cluster,
            saved,
            options.trimOutputs(),
            meter,
            () -> {
              requireNoObjection();
              backup.fence().requireHeld();
              requireActive(active);
            });
    starts.forEach((topic, start) -> LOG.debug("Trimmed {} up to offset {}", topic, start));
  }

  private void requireNoObjection() {
    Instant since = Instant.now().minus(tuning.objectionLasts());
    if (group.lastObjection().filter(since::isBefore).isPresent()) {
      throw new OperatorException(
          ("another instance does not find this backup in its own folder, so nothing is trimmed:"
                  + " give every instance the same storage as %s")
              .formatted(options.root()));
    }
  }

  private void report(Step step, RuntimeException failure) {
    if (!follower.background().isShutdown() && !(failure instanceof CancellationException)) {
      status.failed(step, failure);
    }
  }

  @Override
  public void close() {
    boolean interrupted = follower.stop();
    try {
      backup.close();
    } finally {
      if (interrupted) {
        Thread.currentThread().interrupt();
      }
    }
  }
}
