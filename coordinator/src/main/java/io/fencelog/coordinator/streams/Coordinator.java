package io.fencelog.coordinator.streams;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.avro.Event;
import io.fencelog.client.internal.Threads;
import io.fencelog.coordinator.admin.TopicChecks;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.metrics.Metrics;
import io.fencelog.coordinator.rules.CannotDecideException;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.Consumer;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.streams.CloseOptions;
import org.apache.kafka.streams.KafkaStreams;
import org.apache.kafka.streams.errors.StreamsUncaughtExceptionHandler.StreamThreadExceptionResponse;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One instance of a namespace's coordinator. Of the instances that run, Kafka's consumer group
 * makes one active and keeps a copy of its state on another.
 *
 * <p>One Kafka Streams thread makes every decision ({@link CommandProcessor}). The others only
 * append to the log ({@link Ticker}, {@link SchemaBinder}) or watch it ({@link LogGuard}, {@link
 * LogWatch}).
 */
public final class Coordinator implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(Coordinator.class);
  private static final int SECONDS_BETWEEN_CHECKS = 2;

  private final Deque<Runnable> closers;
  private final CompletableFuture<Void> stopped = new CompletableFuture<>();
  private final Role role = new Role();
  private final Metrics metrics;
  private final LogGuard guard;
  private final StateView view;

  /**
   * Joins the namespace's coordinators. It returns before this one is active, if it ever is.
   *
   * @throws OperatorException if Kafka cannot be reached, or the namespace is not fit to serve
   */
  public static Coordinator start(Cluster cluster, Path stateDir, SchemaSource registry) {
    return start(cluster, stateDir, registry, event -> {});
  }

  /**
   * The same, with a listener for the events that this instance decides. It runs on the processing
   * thread, before the commit, so a successor may repeat the last few. It must not block or throw.
   */
  public static Coordinator start(
      Cluster cluster, Path stateDir, SchemaSource registry, Consumer<Event> listener) {
    Deque<Runnable> closers = new ArrayDeque<>();
    try {
      return new Coordinator(cluster, stateDir, registry, listener, closers);
    } catch (RuntimeException e) {
      closers.forEach(Runnable::run);
      throw e instanceof KafkaException ? explain(e) : e;
    }
  }

  private Coordinator(
      Cluster cluster,
      Path stateDir,
      SchemaSource registry,
      Consumer<Event> listener,
      Deque<Runnable> closers) {
    this.closers = closers;
    Admin admin = cluster.admin();
    closers.push(() -> admin.close(Duration.ZERO));
    guard = new LogGuard(cluster, admin);
    new TopicChecks(cluster, admin).requireSafe();
    var watch = new LogWatch(cluster, admin, role);
    metrics = new Metrics(cluster.namespace(), watch::vitals);
    closers.push(metrics::close);
    var replies = new Replies(cluster, metrics::replyDropped);
    closers.push(replies::close);
    var ticks = new Ticks(cluster);
    closers.push(ticks::close);
    var ticker = new Ticker(ticks);
    closers.push(ticker::close);
    var binder = new SchemaBinder(registry, ticks);
    closers.push(binder::close);

    var clients = new Clients(cluster, admin, guard);
    var parts =
        new CommandProcessor.Parts(
            cluster,
            guard,
            clients,
            replies,
            ticker,
            binder,
            role,
            metrics.steps(),
            listener,
            new AtomicLong(-1),
            new Object());
    // Files that were built from an earlier changelog must never be mixed with this one.
    Path ownDir = stateDir.resolve("changelog-" + guard.changelogId());
    var streams =
        new KafkaStreams(
            CommandProcessor.topology(parts), StreamsProperties.of(cluster, ownDir), clients);
    // Leaving the group lets the standby take over now, not when this member's session runs out.
    closers.push(
        () ->
            streams.close(
                CloseOptions.timeout(Duration.ofSeconds(15))
                    .withGroupMembershipOperation(
                        CloseOptions.GroupMembershipOperation.LEAVE_GROUP)));
    view = new StateView(streams, parts.stepLock(), parts.role());
    streams.setUncaughtExceptionHandler(this::failed);
    streams.setGlobalStateRestoreListener(role);
    streams.setStandbyUpdateListener(role);
    streams.start();

    repeat("fencelog-guard", () -> check(streams));
    repeat("fencelog-watch", watch::look);
  }

  private void repeat(String name, Runnable check) {
    var thread = Executors.newSingleThreadScheduledExecutor(Threads.named(name));
    closers.push(thread::shutdownNow);
    var unused =
        thread.scheduleWithFixedDelay(
            check, SECONDS_BETWEEN_CHECKS, SECONDS_BETWEEN_CHECKS, SECONDS);
  }

  /** Whether this instance is the one that decides. */
  public boolean active() {
    return role.active();
  }

  public Metrics metrics() {
    return metrics;
  }

  public StateView view() {
    return view;
  }

  /** Completes once closed, or fails with an {@link OperatorException} that says why it stopped. */
  public CompletableFuture<Void> stopped() {
    return stopped.copy();
  }

  private void check(KafkaStreams streams) {
    try {
      guard.checkTopics();
    } catch (OperatorException e) {
      streams.pause(); // Nothing more is decided while the owner gets round to closing.
      stopped.completeExceptionally(e);
    }
  }

  /** An outage is waited out, however long. Anything else would only happen again. */
  private StreamThreadExceptionResponse failed(Throwable failure) {
    if (Outages.couldCause(failure)) {
      LOG.warn("Starting over from the last commit: {}", failure.getMessage());
      return StreamThreadExceptionResponse.REPLACE_THREAD;
    }
    try {
      guard.checkTopics(); // If a topic changed under Kafka Streams, this says it better.
      stopped.completeExceptionally(explain(failure));
    } catch (OperatorException cause) {
      stopped.completeExceptionally(cause);
    }
    return StreamThreadExceptionResponse.SHUTDOWN_CLIENT;
  }

  private static OperatorException explain(Throwable failure) {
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
    return new OperatorException("the coordinator cannot run: " + root.getMessage(), failure);
  }

  /** Commits what has been decided, and hands over to the standby. */
  @Override
  public synchronized void close() {
    while (!closers.isEmpty()) {
      closers.pop().run();
    }
    stopped.complete(null);
  }
}
