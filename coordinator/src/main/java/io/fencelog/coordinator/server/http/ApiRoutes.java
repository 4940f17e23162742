package io.fencelog.coordinator.server.http;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.avro.Event;
import io.fencelog.avro.Write;
import io.fencelog.client.internal.Threads;
import io.fencelog.client.internal.kafka.KafkaTransport;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.server.http.limits.LeaseMemory;
import io.fencelog.coordinator.server.http.limits.Limits;
import io.fencelog.coordinator.server.http.sse.StreamRoutes;
import io.fencelog.coordinator.server.outputs.OutputTopic;
import io.fencelog.coordinator.streams.Coordinator;
import io.javalin.config.RoutesConfig;
import java.util.List;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The routes that the OpenAPI document describes. Commands go through the Java client like anyone
 * else's, so a standby answers them as well as the active coordinator does.
 */
public final class ApiRoutes implements Routes {
  private static final Logger LOG = LoggerFactory.getLogger(ApiRoutes.class);
  private static final long SWEEP_MS = 500;
  private static final long MEASURE_MS = 1_000;

  private final Keepers keepers;
  private final LeaseMemory memory;
  private final AcquireRoute acquires;
  private final StreamRoutes streams;
  private final List<Routes> parts;
  private final ScheduledExecutorService sweeper =
      Executors.newScheduledThreadPool(2, Threads.named("fencelog-http-sweeper"));

  /** Starts the API. The caller remains responsible for closing the transport. */
  public ApiRoutes(
      Cluster cluster,
      KafkaTransport transport,
      OutputTopic<Event> events,
      OutputTopic<Write> writes,
      Coordinator coordinator,
      Losses losses,
      Limits limits) {
    memory =
        new LeaseMemory(
            Runtime.getRuntime().maxMemory(),
            () -> coordinator.view().<Long>read(LeaseMemory::sizeOf),
            (command, principal) ->
                coordinator
                    .view()
                    .<Boolean>read(state -> LeaseMemory.addsNothing(state, command, principal))
                    .orElse(false));
    coordinator.metrics().add(memory);
    coordinator.metrics().add(limits);
    keepers = new Keepers(transport);
    var decisions = new Decisions(transport, coordinator::active);
    acquires = new AcquireRoute(keepers, decisions, memory);
    streams = new StreamRoutes(events, writes, decisions, coordinator.view(), limits);
    parts =
        List.of(
            acquires,
            new LossesRoute(losses),
            new CommandRoutes(decisions, memory),
            new LeaseListRoute(coordinator.view(), decisions),
            streams,
            new OpenApiRoute(),
            new HealthRoutes(cluster, coordinator, decisions));
    var unused = sweeper.scheduleWithFixedDelay(this::sweep, SWEEP_MS, SWEEP_MS, MILLISECONDS);
    unused = sweeper.scheduleWithFixedDelay(this::measure, 0, MEASURE_MS, MILLISECONDS);
  }

  @Override
  public void addTo(RoutesConfig routes) {
    parts.forEach(part -> part.addTo(routes));
  }

  @Override
  public void addTo(JsonRoutes routes) {
    parts.forEach(part -> part.addTo(routes));
  }

  private void sweep() {
    try {
      acquires.sweep();
      streams.sweep();
    } catch (RuntimeException e) {
      LOG.error("Failed to look for callers that have gone", e);
    }
  }

  private void measure() {
    try {
      memory.refresh();
    } catch (RuntimeException e) {
      LOG.warn("Cannot tell how much of the heap the leases need: {}", e.getMessage());
    }
  }

  @Override
  public void stop() {
    // The sweeper stops first, or it would mistake connections that the server closes for callers
    // that have disconnected.
    sweeper.shutdownNow();
    keepers.close();
    parts.forEach(Routes::stop);
  }
}
