package io.fencelog.coordinator.streams;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.client.internal.Threads;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.rules.CannotDecideException;
import io.fencelog.coordinator.state.BadStateException;
import io.fencelog.coordinator.tools.admin.Member;
import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.ScheduledExecutorService;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.errors.ApiException;
import org.apache.kafka.common.errors.FencedInstanceIdException;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.errors.MissingSourceTopicException;
import org.apache.kafka.streams.errors.ProcessorStateException;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Keeps Kafka Streams running, and chooses what follows each failure.
 *
 * <ul>
 *   <li>An outage or an unsafe topic setting is waited out, however long it lasts.
 *   <li>After a failure of the state folder, this instance leaves the group, so that a standby can
 *       take over. It sets the folder aside, and joins again with an empty one.
 *   <li>Anything else would only happen again, and stops the coordinator.
 * </ul>
 */
final class StreamsRunner implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(StreamsRunner.class);

  /**
   * The longest backoff before rejoining the group. Each rejoin causes a rebalance, so an instance
   * whose disk keeps failing waits longer each time.
   */
  private static final Duration LONGEST_PAUSE = Duration.ofSeconds(30);

  private static final Duration FAILURES_REMEMBERED_FOR = Duration.ofMinutes(10);

  private final CommandProcessor.Parts parts;
  private final StateFolder folder;
  private final Runnable onRebuild;
  private final CompletableFuture<Void> stopped;
  private final ScheduledExecutorService restarts =
      Executors.newSingleThreadScheduledExecutor(Threads.named("fencelog-restart"));

  // Guarded by this.
  private @Nullable KafkaStreams streams;
  private long lastFailureAt = System.nanoTime() - FAILURES_REMEMBERED_FOR.toNanos();
  private long pauseMs;
  private boolean closed;

  /**
   * Prepares to run.
   *
   * @param stopped is failed with an {@link OperatorException} if the coordinator cannot go on
   */
  StreamsRunner(
      CommandProcessor.Parts parts,
      StateFolder folder,
      Runnable onRebuild,
      CompletableFuture<Void> stopped) {
    this.parts = parts;
    this.folder = folder;
    this.onRebuild = onRebuild;
    this.stopped = stopped;
  }

  /** Joins the group. A folder that cannot be used even when it is empty is an error. */
  synchronized void start() {
    try {
      launch();
    } catch (BadStateException first) {
      stopStreams();
      folder.setAside(first);
      onRebuild.run();
      try {
        launch();
      } catch (BadStateException e) {
        throw new OperatorException(
            "cannot keep the state in %s: %s".formatted(folder.path(), e.getMessage()), e);
      }
    }
  }

  private void launch() {
    var cluster = parts.cluster();
    var failure = folder.failure();
    var clients =
        new StreamsClients(
            cluster,
            parts.admin(),
            parts.guard(),
            parts.gate(),
            parts.membership(),
            Member.suffix(cluster, parts.namespaces()),
            failure::isDone);
    try {
      folder.forgetProcessId(cluster.applicationId());
      streams =
          new KafkaStreams(
              CommandProcessor.topology(parts, clients, folder),
              StreamsProperties.of(cluster, folder.path()),
              clients);
      streams.setUncaughtExceptionHandler(thrown -> respond(thrown, failure));
      streams.setGlobalStateRestoreListener(parts.role());
      streams.setStandbyUpdateListener(parts.role());
      streams.start();
    } catch (KafkaException e) {
      BadStateException local = localFailure(e);
      throw local == null ? e : local;
    }
    var unused = failure.thenAccept(why -> later(() -> leave(why), 0));
  }

  private StreamThreadExceptionResponse respond(
      Throwable thrown, CompletableFuture<BadStateException> folderFailure) {
    BadStateException local = localFailure(thrown);
    if (local != null) {
      folderFailure.complete(local);
    }
    if (folderFailure.isDone()) {
      return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
    }
    if (TransientFailures.couldCause(thrown)
        || wasOnlyRemoved(thrown)
        || (isKafkasRefusal(thrown) && parts.gate().checkSettings())) {
      LOG.warn("Starting over from the last commit: {}", thrown.getMessage());
      return StreamThreadExceptionResponse.REPLACE_THREAD;
    }
    try {
      parts.guard().checkTopics(); // A changed topic gives a clearer error, so check first.
      stopped.completeExceptionally(
          lacksLog(thrown) ? parts.guard().missingLog() : explain(thrown));
    } catch (OperatorException cause) {
      stopped.completeExceptionally(cause);
    }
    return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
  }

  private static boolean lacksLog(Throwable thrown) {
    Throwable cause = thrown.getCause();
    return thrown instanceof MissingSourceTopicException || (cause != null && lacksLog(cause));
  }

  /**
   * Whether this member was fenced although no other process can have its instance id. The cause is
   * then its own earlier request, so it is safe to rejoin.
   */
  private boolean wasOnlyRemoved(Throwable thrown) {
    Throwable cause = thrown.getCause();
    return thrown instanceof FencedInstanceIdException
        ? !parts.membership().isNamedByOperator()
        : cause != null && wasOnlyRemoved(cause);
  }

  /** An unsafe setting can make a broker refuse an output before the gate has noticed it. */
  private static boolean isKafkasRefusal(Throwable thrown) {
    Throwable cause = thrown.getCause();
    return thrown instanceof ApiException || (cause != null && isKafkasRefusal(cause));
  }

  /** Kafka Streams reports its own trouble with the folder as a bare ProcessorStateException. */
  private static @Nullable BadStateException localFailure(Throwable thrown) {
    for (Throwable cause = thrown; cause != null; cause = cause.getCause()) {
      if (cause instanceof BadStateException local) {
        return local;
      }
      Throwable inner = cause.getCause();
      if (cause instanceof ProcessorStateException
          && (inner == null || inner instanceof IOException)) {
        return new BadStateException("it cannot be used (" + cause.getMessage() + ")", cause);
      }
    }
    return null;
  }

  private synchronized void leave(BadStateException why) {
    if (closed) {
      return;
    }
    if (!stopStreams()) {
      // Kafka Streams' threads still use the folder's path, and would delete it when they end.
      later(() -> leave(why), 1_000);
      return;
    }
    if (folder.blamesChangelog(why)) {
      stopped.completeExceptionally(parts.guard().damagedChangelog(why));
      return;
    }
    boolean again = System.nanoTime() - lastFailureAt < FAILURES_REMEMBERED_FOR.toNanos();
    lastFailureAt = System.nanoTime();
    pauseMs = again ? Math.min(2 * pauseMs + 1_000, LONGEST_PAUSE.toMillis()) : 0;
    folder.setAside(why);
    onRebuild.run();
    later(this::rejoin, pauseMs);
  }

  private synchronized void rejoin() {
    if (closed) {
      return;
    }
    try {
      launch();
    } catch (BadStateException e) {
      leave(e);
    } catch (RuntimeException e) {
      stopStreams();
      if (Cluster.isOutage(e)) {
        later(this::rejoin, LONGEST_PAUSE.toMillis());
      } else {
        stopped.completeExceptionally(explain(e));
      }
    }
  }

  private void later(Runnable action, long delayMs) {
    try {
      var unused = restarts.schedule(action, delayMs, MILLISECONDS);
    } catch (RejectedExecutionException e) {
      LOG.debug("The state folder failed while the coordinator was closing", e);
    }
  }

  static OperatorException explain(Throwable failure) {
    Throwable root = failure;
    for (Throwable cause = failure; cause != null; cause = cause.getCause()) {
      if (cause instanceof OperatorException known) {
        return known;
      }
      if (cause instanceof CannotDecideException) {
        return new OperatorException(String.valueOf(cause.getMessage()), cause);
      }
      root = cause;
    }
    if (!(root instanceof KafkaException)) {
      LOG.error("The coordinator failed", failure);
    }
    return new OperatorException(
        "the coordinator cannot run: " + requireNonNullElse(root.getMessage(), root), failure);
  }

  /**
   * Stops Kafka Streams, and returns whether it stopped in time. Leaving the group lets the standby
   * take over at once, rather than when this member's session times out.
   */
  private boolean stopStreams() {
    var options =
        CloseOptions.timeout(Duration.ofSeconds(15))
            .withGroupMembershipOperation(CloseOptions.GroupMembershipOperation.LEAVE_GROUP);
    if (streams != null && !streams.close(options)) {
      return false;
    }
    streams = null;
    parts.role().reset();
    return true;
  }

  /** Commits what has been decided, and hands over to the standby. */
  @Override
  public synchronized void close() {
    closed = true;
    restarts.shutdownNow();
    stopStreams();
  }
}
