package io.fencelog.coordinator.tools.backup;

import io.fencelog.client.internal.Threads;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.TopicIds;
import io.fencelog.coordinator.tools.backup.BackupGroup.Mark;
import io.fencelog.coordinator.tools.backup.ServerBackupStatus.Step;
import io.fencelog.coordinator.tools.replay.Topic;
import io.fencelog.schemas.Namespace;
import io.micrometer.core.instrument.MeterRegistry;
import io.micrometer.core.instrument.binder.MeterBinder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.Optional;
import java.util.concurrent.CancellationException;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.admin.Admin;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps one namespace's backup following, and trims behind it, while this instance's coordinator is
 * the active one. Otherwise it only checks that its folder has what the active instance saves.
 *
 * <p>Being active only settles who should work, and may be out of date. {@link WriterFence} keeps
 * the folder safe from an instance that is wrong about it. {@link BackupGroup} keeps a second
 * folder from passing for the backup: an instance continues a folder only if that has got as far as
 * the group says, and nobody trims while any instance finds that its own has not.
 *
 * <p>All work is on threads of its own. A failure is logged, counted and retried, and never reaches
 * the coordinator.
 */
public final class ServerBackup implements MeterBinder, AutoCloseable {
  /**
   * Where to keep the backup, and what to trim behind it.
   *
   * @param root the folder that has each namespace's backup
   * @param trimAfter the age from which saved records are deleted from Kafka, or null to keep them
   * @param trimOutputs whether that goes for writes and events as well as the log
   */
  public record Options(Path root, @Nullable Duration trimAfter, boolean trimOutputs) {
    Path folderOf(Namespace namespace) {
      return root.resolve(namespace.name());
    }
  }

  private static final Logger LOG = LoggerFactory.getLogger(ServerBackup.class);

  /** A disk that hangs must not hold up the server's stop. */
  private static final Duration LONGEST_STOP = Duration.ofSeconds(2);

  private final Cluster cluster;
  private final Options options;
  private final ServerBackupTuning tuning;
  private final Path folder;
  private final BooleanSupplier active;
  private final BackupGroup group;
  private final ServerBackupStatus status;
  private final Thread thread = Threads.named("fencelog-backup").newThread(this::run);
  private volatile boolean closed;

  // Only the thread uses these. Times are from System.nanoTime.
  private long nextLook = System.nanoTime();
  private long nextTerm = nextLook;
  private long backoff;

  /** The oldest progress that the folder has yet to show, and when this instance heard of it. */
  private @Nullable Mark awaited;

  private long awaitedSince;

  /** Returns at once, without touching the folder. */
  public static ServerBackup start(
      Cluster cluster, Admin admin, Options options, BooleanSupplier active) {
    return start(cluster, admin, options, ServerBackupTuning.DEFAULT, active);
  }

  static ServerBackup start(
      Cluster cluster,
      Admin admin,
      Options options,
      ServerBackupTuning tuning,
      BooleanSupplier active) {
    var backup = new ServerBackup(cluster, admin, options, tuning, active);
    backup.thread.start();
    return backup;
  }

  private ServerBackup(
      Cluster cluster,
      Admin admin,
      Options options,
      ServerBackupTuning tuning,
      BooleanSupplier active) {
    this.cluster = cluster;
    this.options = options;
    this.tuning = tuning;
    this.active = () -> !closed && active.getAsBoolean();
    folder = options.folderOf(cluster.namespace());
    group = new BackupGroup(cluster, admin);
    status = new ServerBackupStatus(cluster.namespace());
  }

  private void run() {
    try {
      while (!closed) {
        try {
          step();
        } catch (CancellationException e) {
          // This instance is no longer active.
        } catch (RuntimeException e) {
          if (!closed) {
            status.failed(Step.SAVE, e);
          }
        }
        Thread.sleep(tuning.pause().toMillis());
      }
    } catch (InterruptedException stopped) {
      // Stopping is safe, because everything that the manifest names is already on disk.
    }
  }

  private void step() throws InterruptedException {
    long now = System.nanoTime();
    if (active.getAsBoolean() && now - nextTerm >= 0) {
      lead();
    } else if (now - nextLook >= 0) {
      nextLook = now + tuning.betweenLooks().toNanos();
      look();
    }
  }

  private void lead() throws InterruptedException {
    long start = System.nanoTime();
    long opening = 0;
    try {
      // Making the root would turn a volume that is not mounted into a backup on the wrong disk.
      if (!Files.isDirectory(options.root())) {
        throw new OperatorException(
            "there is no folder %s: mount it, or create it".formatted(options.root()));
      }
      Optional<Mark> progress = group.progress();
      if (progress.isPresent() && !holds(progress.get())) {
        throw elsewhere();
      }
      progress.map(Mark::time).ifPresent(status::savedAsOf);
      try (var term = new ServerBackupTerm(cluster, options, tuning, group, status, active)) {
        opening = System.nanoTime() - start;
        LOG.info("Backing up {} to {}", cluster.namespace(), folder);
        while (active.getAsBoolean()) {
          term.round();
          backoff = 0;
          awaited = null;
          Thread.sleep(tuning.pause().toMillis());
        }
      }
    } catch (CancellationException e) {
      throw e;
    } catch (RuntimeException e) {
      // Each attempt reads the whole folder, so the pause grows with the time that this takes.
      long now = System.nanoTime();
      long longest = tuning.longestBackoff().toNanos();
      long spent = opening > 0 ? opening : now - start;
      backoff = Math.min(Math.max(2 * backoff, tuning.pause().toNanos()), longest);
      nextTerm = now + Math.max(backoff, spent);
      throw e;
    }
  }

  /** Checks that what the backup had a while ago has appeared in this instance's folder. */
  private void look() {
    if (awaited == null) {
      awaited = group.progress().orElse(null);
      awaitedSince = System.nanoTime();
    }
    Mark mark = awaited;
    if (mark == null) {
      return;
    }
    OperatorException failure;
    try {
      if (holds(mark)) {
        awaited = null;
        status.savedAsOf(mark.time());
        if (!active.getAsBoolean()) {
          status.succeeded(Step.SAVE);
        }
        return;
      }
      failure = elsewhere();
    } catch (OperatorException unreadable) {
      failure = unreadable;
    }
    if (System.nanoTime() - awaitedSince > tuning.patience().toNanos()) {
      awaited = null;
      group.object();
      throw failure;
    }
  }

  private boolean holds(Mark mark) {
    if (Files.notExists(folder.resolve(Manifest.FILE))) {
      return false;
    }
    Manifest manifest = Manifest.read(folder);
    return TopicIds.same(manifest.topicId(), mark.topicId())
        && new BackupFolder(folder, manifest).end(Topic.COMMANDS) >= mark.end();
  }

  private OperatorException elsewhere() {
    return new OperatorException(
        ("%s lacks records that the backup has, so it is not the same storage as the backup's, or"
                + " has been emptied. Nothing is saved to it or trimmed. Give every instance the same"
                + " storage. To move the backup here, copy it, and run `fencelog backup` on the copy")
            .formatted(folder));
  }

  @Override
  public void bindTo(MeterRegistry registry) {
    status.bindTo(registry);
  }

  @Override
  public void close() {
    closed = true;
    thread.interrupt();
    try {
      thread.join(LONGEST_STOP.toMillis());
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }
}
