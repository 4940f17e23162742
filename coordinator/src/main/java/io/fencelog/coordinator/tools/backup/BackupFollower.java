package io.fencelog.coordinator.tools.backup;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.client.internal.Threads;
import io.fencelog.coordinator.log.Cluster;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.Supplier;
import org.apache.kafka.common.errors.InterruptException;
import org.jspecify.annotations.Nullable;

/**
 * Keeps an open backup current, one round at a time, for {@link FollowLoop} and for {@link
 * ServerBackupTerm}. The caller's thread saves records and waits out Kafka's outages, and it alone
 * changes the manifest. Replays run on another thread, one at a time, so that they delay no saving.
 */
final class BackupFollower {
  /** The fewest records that are worth a new snapshot. */
  static final long SNAPSHOT_EVERY = 1_000_000;

  /** What differs between the command line and a server. Only the saving thread calls it. */
  interface Policy {
    /** Saves what is new. */
    void save();

    /** Hears that {@link #save} has failed, and will be tried again in the next round. */
    void outage(RuntimeException failure);

    /** The replay to start now, if one is due. It gives the snapshot that it wrote, if any. */
    Optional<Supplier<Optional<Part>>> nextReplay();

    /** Hears that a replay has ended, and that the manifest names its snapshot. */
    void replayed();

    void replayFailed(RuntimeException failure);
  }

  private final Backup backup;
  private final Policy policy;
  private final ExecutorService background =
      Executors.newCachedThreadPool(Threads.named("fencelog-backup-worker"));
  private @Nullable CompletableFuture<Optional<Part>> replay;

  BackupFollower(Backup backup, Policy policy) {
    this.backup = backup;
    this.policy = policy;
  }

  /**
   * Saves what is new, and starts a replay if one is due. Returns false during an outage. After any
   * other failure, which it throws, the backup has to be opened again.
   */
  boolean round() {
    try {
      policy.save();
    } catch (RuntimeException e) {
      if (Thread.currentThread().isInterrupted()) {
        throw new InterruptException("interrupted");
      }
      if (!Cluster.isOutage(e)) {
        throw e;
      }
      policy.outage(e);
      return false;
    }
    if (replay != null && replay.isDone()) {
      collect(replay);
      replay = null;
    }
    if (replay == null) {
      replay =
          policy
              .nextReplay()
              .map(job -> CompletableFuture.supplyAsync(job, background))
              .orElse(null);
    }
    return true;
  }

  private void collect(CompletableFuture<Optional<Part>> ended) {
    try {
      ended.join().ifPresent(backup::add);
      policy.replayed();
    } catch (CompletionException e) {
      policy.replayFailed(e.getCause() instanceof RuntimeException cause ? cause : e);
    }
  }

  /** The threads for other work that is to end with {@link #stop}. */
  ExecutorService background() {
    return background;
  }

  /**
   * Ends the background work, and gives a snapshot the time to remove its temporary files. It
   * clears the caller's interrupt, so that the backup can be closed, and returns whether there was
   * one.
   */
  boolean stop() {
    background.shutdownNow();
    boolean interrupted = Thread.interrupted();
    try {
      background.awaitTermination(10, SECONDS);
      return interrupted;
    } catch (InterruptedException e) {
      return true;
    }
  }
}
