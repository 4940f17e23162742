package io.fencelog.coordinator.streams;

import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.state.BadStateException;
import io.fencelog.coordinator.state.Replica;
import io.fencelog.coordinator.state.StoreClosedException;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** Kafka Streams' state directory, the replica that is open in it, and its first failure. */
final class StateFolder {
  private static final Logger LOG = LoggerFactory.getLogger(StateFolder.class);

  /** A folder is not kept for diagnosis on a disk that has less room than this. */
  private static final long SPARE_BYTES = 1 << 30;

  private final Path path;
  private volatile CompletableFuture<BadStateException> failure = new CompletableFuture<>();
  private volatile @Nullable Replica replica;

  /**
   * Whether a fresh load from the changelog failed verification, and no replica has passed since.
   */
  private volatile boolean changelogSuspect;

  StateFolder(Path stateDir, Uuid changelogId) {
    // Files that were built from an earlier changelog must never be mixed with this one.
    path = stateDir.resolve("changelog-" + changelogId);
  }

  Path path() {
    return path;
  }

  /**
   * Makes Kafka Streams choose a new process id. Two instances started on copies of one folder
   * would otherwise share the stored id, and so fence each other's transactions.
   */
  void forgetProcessId(String applicationId) {
    try {
      Files.deleteIfExists(path.resolve(applicationId).resolve("kafka-streams-process-metadata"));
    } catch (IOException e) {
      throw new BadStateException("it cannot be written (" + e + ")", e);
    }
  }

  Replica open(Path rows) {
    forgetSuspicionIfVerified();
    var opened = new Replica(rows, failure::complete);
    replica = opened;
    return opened;
  }

  /** The replica that was opened last. It may have been closed since. */
  Optional<Replica> replica() {
    return Optional.ofNullable(replica);
  }

  /** Completes when the folder's present contents turn out to be unusable. */
  CompletableFuture<BadStateException> failure() {
    return failure;
  }

  /** Checks the replica. A bad state completes {@link #failure}; a Kafka outage skips the check. */
  void check(Consumer<Replica> check) {
    try {
      replica().ifPresent(check);
    } catch (BadStateException | StoreClosedException | OperatorException | KafkaException e) {
      LOG.debug("A check of the state ended early", e);
    }
  }

  /**
   * Notes a failure, and returns whether it is the second fresh load in a row to fail its check.
   */
  boolean blamesChangelog(BadStateException why) {
    forgetSuspicionIfVerified();
    boolean again = changelogSuspect && why.changelogSuspect();
    changelogSuspect |= why.changelogSuspect();
    return again;
  }

  private void forgetSuspicionIfVerified() {
    if (replica().filter(Replica::wasEverVerified).isPresent()) {
      changelogSuspect = false;
    }
  }

  /**
   * Moves the closed folder to {@code set-aside}, replacing any earlier one there. On a nearly full
   * disk, it deletes the folder instead.
   */
  void setAside(BadStateException why) {
    Path aside = path.resolveSibling("set-aside");
    failure = new CompletableFuture<>();
    try {
      Utils.delete(aside.toFile());
      boolean kept = Files.exists(path) && path.toFile().getUsableSpace() >= SPARE_BYTES;
      LOG.warn(
          "Setting the state folder aside, and loading the state anew from Kafka: {}. {}",
          why.getMessage(),
          kept
              ? "It is now " + aside + ", which can be deleted"
              : "It is deleted, since the disk of " + path.getParent() + " is nearly full");
      if (kept) {
        Files.move(path, aside);
      } else {
        Utils.delete(path.toFile());
      }
    } catch (IOException e) {
      LOG.error("Cannot remove {}: {}", path, e.toString());
    }
  }
}
