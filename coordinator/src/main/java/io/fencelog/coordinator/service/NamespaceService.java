package io.fencelog.coordinator.service;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.Reply;
import io.fencelog.client.FencelogException;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.Threads;
import io.fencelog.client.internal.kafka.KafkaTransport;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.server.dashboard.Dashboard;
import io.fencelog.coordinator.server.http.HttpServer;
import io.fencelog.coordinator.server.http.Mount;
import io.fencelog.coordinator.server.http.api.ApiRoutes;
import io.fencelog.coordinator.server.http.api.RecentLosses;
import io.fencelog.coordinator.server.http.limits.Limits;
import io.fencelog.coordinator.server.outputs.OutputTopic;
import io.fencelog.coordinator.server.registry.Bindings;
import io.fencelog.coordinator.server.registry.RegistryRoutes;
import io.fencelog.coordinator.server.webhook.Endpoint;
import io.fencelog.coordinator.server.webhook.Webhook;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.streams.CoordinatorHost;
import io.fencelog.coordinator.streams.CoordinatorListener;
import io.fencelog.coordinator.tools.backup.ServerBackup;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * One run of a namespace in this process: its coordinator, active or standby, and its routes. After
 * a failure, the {@link Supervisor} closes it and may start another.
 */
final class NamespaceService implements AutoCloseable {
  private static final Logger LOG = LoggerFactory.getLogger(NamespaceService.class);
  private static final Call PROBE = new Call("", false, null, Duration.ofSeconds(10));

  private final Deque<Runnable> closers;
  private final KafkaTransport transport;
  private final Coordinator coordinator;
  private final Bindings bindings;
  private final ApiRoutes api;
  private final CompletableFuture<Void> ready = new CompletableFuture<>();
  private final Thread probe = Threads.named("fencelog-ready").newThread(this::probe);

  private record Wiring(KafkaTransport transport, RecentLosses losses, @Nullable Webhook webhook)
      implements CoordinatorListener {
    @Override
    public void decided(Event event) {
      if (webhook != null) {
        webhook.offer(event);
      }
    }

    @Override
    public void takenAway(Event event) {
      losses.add(event);
    }

    @Override
    public boolean takeReply(byte[] key, Reply reply, int ruleVersion) {
      return transport.takeReply(key, reply, ruleVersion);
    }
  }

  private NamespaceService(
      Cluster cluster,
      Service.Options options,
      CoordinatorHost host,
      HttpServer http,
      Deque<Runnable> closers) {
    this.closers = closers;
    transport = KafkaTransport.startShared(Service.clientProperties(cluster), cluster.namespace());
    closers.push(transport::close);
    var losses = new RecentLosses();
    Endpoint warningsTo = options.webhook();
    Webhook webhook =
        warningsTo == null
            ? null
            : new Webhook(warningsTo, cluster.namespace(), Webhook.Patience.DEFAULT);
    if (webhook != null) {
      closers.push(webhook::close);
    }
    coordinator =
        Coordinator.start(
            cluster,
            options.stateDirs().apply(cluster.namespace()),
            options.registry(),
            new Wiring(transport, losses, webhook),
            host);
    closers.push(coordinator::close);
    closers.push(() -> finish(transport));
    if (webhook != null) {
      coordinator.metrics().add(webhook);
    }
    if (options.backup() != null) {
      var backup = ServerBackup.start(cluster, host.admin(), options.backup(), coordinator::active);
      // The hand-over to a standby must not wait for it.
      closers.addLast(backup::close);
      coordinator.metrics().add(backup);
    }

    bindings =
        new Bindings(
            cluster.namespace(), coordinator.view()::settings, coordinator.view()::schemas);
    Limits limits = options.newLimits();
    var events = OutputTopic.events(transport);
    var writes = OutputTopic.writes(transport);
    api = new ApiRoutes(cluster, transport, events, writes, coordinator, losses, limits);
    closers.push(api::stop);
    var dashboard = new Dashboard(cluster.namespace(), events, writes, coordinator);
    closers.push(dashboard::close);
    Mount mount =
        http.mount(
            cluster.namespace(), limits, List.of(api, dashboard, new RegistryRoutes(bindings)));
    closers.push(mount::drain);
    // It closes last, since a request that outlasts the drain fails only when the transport closes.
    closers.addLast(mount::close);
  }

  /** Starts the coordinator and mounts its routes, and returns before they are {@link #ready}. */
  static NamespaceService start(
      Cluster cluster, Service.Options options, CoordinatorHost host, HttpServer http) {
    Deque<Runnable> closers = new ArrayDeque<>();
    try {
      var service = new NamespaceService(cluster, options, host, http, closers);
      service.probe.start();
      return service;
    } catch (RuntimeException e) {
      closeAll(closers);
      throw e;
    }
  }

  /** Closes the transport, after a short wait for the releases that a stopping server has sent. */
  private static void finish(KafkaTransport transport) {
    try (transport) {
      transport.awaitAnswers(Duration.ofSeconds(2));
    } catch (InterruptedException e) {
      Thread.currentThread().interrupt();
    }
  }

  private void probe() {
    while (!coordinator.stopped().isDone()) {
      try {
        sendProbe();
        bindings.refresh();
        ready.complete(null);
        return;
      } catch (InterruptedException closed) {
        return;
      } catch (UnavailableException e) {
        if (Thread.currentThread().isInterrupted()) {
          return;
        }
        LOG.info("Not ready yet: {}", e.getMessage());
      } catch (RuntimeException e) {
        ready.completeExceptionally(
            e instanceof FencelogException
                ? new OperatorException(String.valueOf(e.getMessage()), e)
                : e);
        return;
      }
    }
  }

  private void sendProbe() throws InterruptedException {
    transport.awaitReady(PROBE.timeout());
    transport.awaitRoom(PROBE.timeout());
    Command inspect = Commands.of(CommandKind.INSPECT, "fencelog/ready");
    try {
      Answer answer = transport.send(inspect, PROBE).get();
      if (answer.refused()) {
        throw Refusals.exception(inspect, answer.outcome());
      }
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException cause ? cause : new IllegalStateException(e);
    }
  }

  /**
   * Completes once a command has gone through the log and been answered, by this coordinator or the
   * one for which it stands by. It fails if the coordinator fails first.
   */
  CompletableFuture<Void> ready() {
    return ready.applyToEither(stopped(), unused -> null);
  }

  /** As {@link Coordinator#stopped}. */
  CompletableFuture<Void> stopped() {
    return coordinator.stopped();
  }

  Coordinator coordinator() {
    return coordinator;
  }

  ApiRoutes api() {
    return api;
  }

  @Override
  public synchronized void close() {
    probe.interrupt();
    closeAll(closers);
  }

  /** Goes on after a step that fails, since the namespace may be started again in this process. */
  static void closeAll(Deque<Runnable> closers) {
    while (!closers.isEmpty()) {
      try {
        closers.pop().run();
      } catch (RuntimeException e) {
        LOG.error("Failed to stop cleanly", e);
      }
    }
  }
}
