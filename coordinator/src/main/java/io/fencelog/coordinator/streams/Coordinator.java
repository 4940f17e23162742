package io.fencelog.coordinator.streams;

import io.fencelog.coordinator.failover.Balancer;
import io.fencelog.coordinator.failover.Membership;
import io.fencelog.coordinator.failover.PeerChannel;
import io.fencelog.coordinator.failover.RoleClaim;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.metrics.Metrics;
import io.fencelog.coordinator.state.Replica;
import io.fencelog.coordinator.threads.Periodic;
import io.fencelog.coordinator.tools.admin.TopicChecks;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.function.BooleanSupplier;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.KafkaException;

/**
 * One instance of a namespace's coordinator. Of the instances that run, Kafka's consumer group
 * makes one active and keeps a copy of its state on another.
 *
 * <p>One Kafka Streams thread makes every decision ({@link CommandProcessor}). The others only
 * append to the log ({@link Ticker}, {@link SchemaBinder}) or watch it ({@link LogGuard}, {@link
 * DecisionGate}, {@link LagMonitor}), or watch the other instances ({@link PeerChannel}).
 */
public final class Coordinator implements AutoCloseable {
  private static final Duration BETWEEN_CHECKS = Duration.ofSeconds(2);
  private static final Duration BETWEEN_SCRUBS = Duration.ofMinutes(10);

  private final Deque<Runnable> closers;
  private final CompletableFuture<Void> stopped = new CompletableFuture<>();
  private final Role role;
  private final Metrics metrics;
  private final LogGuard guard;
  private final DecisionGate gate;
  private final StateView view;

  /** This coordinator as the {@link Balancer} sees it. */
  private record Candidacy(
      Membership membership, Role role, PeerChannel peers, BooleanSupplier current)
      implements Balancer.Candidate {
    @Override
    public boolean isActive() {
      return membership.activeId() != null;
    }

    @Override
    public boolean isStandby() {
      return role.standby();
    }

    @Override
    public boolean isCurrent() {
      return current.getAsBoolean();
    }

    @Override
    public int activesOfPeer() {
      return peers.activesOfPeer();
    }

    @Override
    public void claim(RoleClaim wanted) {
      membership.claim(wanted);
    }
  }

  /**
   * Joins the namespace's coordinators. It returns before this one is active, if it ever is.
   *
   * @throws OperatorException if Kafka cannot be reached, or the namespace is not fit to serve
   */
  public static Coordinator start(Cluster cluster, Path stateDir, SchemaSource registry) {
    var host = new CoordinatorHost(cluster, 1);
    Deque<Runnable> closers = new ArrayDeque<>();
    closers.push(host::close);
    return start(cluster, stateDir, registry, CoordinatorListener.NONE, host, closers);
  }

  /** The same, for a process that wants to hear what happens, and may serve other namespaces. */
  public static Coordinator start(
      Cluster cluster,
      Path stateDir,
      SchemaSource registry,
      CoordinatorListener listener,
      CoordinatorHost host) {
    return start(cluster, stateDir, registry, listener, host, new ArrayDeque<>());
  }

  private static Coordinator start(
      Cluster cluster,
      Path stateDir,
      SchemaSource registry,
      CoordinatorListener listener,
      CoordinatorHost host,
      Deque<Runnable> closers) {
    try {
      return new Coordinator(cluster, stateDir, registry, listener, host, closers);
    } catch (RuntimeException e) {
      closers.forEach(Runnable::run);
      throw e instanceof KafkaException ? StreamsRunner.explain(e) : e;
    }
  }

  private Coordinator(
      Cluster cluster,
      Path stateDir,
      SchemaSource registry,
      CoordinatorListener listener,
      CoordinatorHost host,
      Deque<Runnable> closers) {
    this.closers = closers;
    Admin admin = host.admin();
    guard = new LogGuard(cluster, admin);
    var checks = new TopicChecks(cluster, admin);
    checks.requireSafe();
    var folder =
        new StateFolder(stateDir, cluster.namespace(), guard.changelogId(), host.stateMemory());
    role =
        new Role(
            () -> folder.check(replica -> replica.verifyIfCurrent(guard::lastChange)),
            () -> folder.check(Replica::verifyCaughtUp));
    var stepLock = new Object();
    view = new StateView(folder, stepLock, role);
    var ticks = new TickSender(cluster);
    closers.push(ticks::close);
    gate =
        new DecisionGate(
            checks, new ProducerTimestamps(cluster, view, ticks, host.namespaces() > 1));
    var watch = new LagMonitor(cluster, admin, role, gate);
    metrics = new Metrics(cluster.namespace(), watch::vitals);
    closers.push(metrics::close);
    var replies = new ReplySender(cluster, metrics::replyDropped);
    closers.push(replies::close);
    var ticker = new Ticker(ticks);
    closers.push(ticker::close);
    var binder = new SchemaBinder(registry, ticks);
    closers.push(binder::close);

    var membership = new Membership(cluster, admin, metrics::activeRemoved);
    BooleanSupplier current =
        () -> role.isCloseBehind() && folder.replica().filter(Replica::isVerified).isPresent();
    var peers =
        new PeerChannel(
            cluster,
            cluster.require(admin, cluster.namespace().replies()).partitions().size(),
            ReplySender.producer(cluster),
            membership,
            current,
            host::actives,
            listener::takenAway);
    closers.push(peers::close);
    closers.push(host.add(new Candidacy(membership, role, peers, current)));
    var parts =
        new CommandProcessor.Parts(
            cluster,
            admin,
            guard,
            gate,
            replies,
            ticker,
            binder,
            role,
            metrics.steps(),
            membership,
            peers,
            listener,
            host.namespaces(),
            new AtomicLong(-1),
            stepLock);
    var streams = new StreamsRunner(parts, folder, metrics::stateSetAside, stopped);
    closers.push(streams::close);
    streams.start();

    repeat(BETWEEN_CHECKS, this::check);
    repeat(BETWEEN_CHECKS, watch::check);
    repeat(
        BETWEEN_SCRUBS,
        () -> {
          if (role.standby()) {
            folder.check(Replica::scrub);
          }
        });
  }

  private void repeat(Duration pause, Runnable check) {
    closers.push(Periodic.every(pause, check)::close);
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

  private void check() {
    try {
      guard.checkTopics();
    } catch (OperatorException e) {
      gate.shut(); // Nothing more may be decided before the owner closes this coordinator.
      stopped.completeExceptionally(e);
      return;
    }
    gate.check(role.active());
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
