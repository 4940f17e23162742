package io.fencelog.coordinator.server.http.api;

import io.fencelog.avro.Event;
import io.fencelog.avro.Write;
import io.fencelog.client.internal.kafka.KafkaTransport;
import io.fencelog.client.internal.lease.Keepers;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.server.http.CommandSender;
import io.fencelog.coordinator.server.http.JsonRoutes;
import io.fencelog.coordinator.server.http.Routes;
import io.fencelog.coordinator.server.http.limits.LeaseMemory;
import io.fencelog.coordinator.server.http.limits.Limits;
import io.fencelog.coordinator.server.http.sse.StreamRoutes;
import io.fencelog.coordinator.server.outputs.OutputTopic;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.threads.Periodic;
import io.javalin.config.RoutesConfig;
import java.time.Duration;
import java.util.List;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * The routes that the OpenAPI document describes. Commands go through the Java client like anyone
 * else's, so a standby answers them as well as the active coordinator does.
 */
public final class ApiRoutes implements Routes {
  private static final Logger LOG = LoggerFactory.getLogger(ApiRoutes.class);
  private static final Duration BETWEEN_SWEEPS = Duration.ofMillis(500);
  private static final Duration BETWEEN_MEASUREMENTS = Duration.ofSeconds(1);

  private final Keepers keepers;
  private final LeaseMemory memory;
  private final AcquireRoute acquires;
  private final StreamRoutes streams;
  private final List<Routes> parts;
  private final HealthRoutes health;
  private final Periodic sweeper;
  private final Periodic measurer;

  /** Starts the API. The caller remains responsible for closing the transport. */
  public ApiRoutes(
      Cluster cluster,
      KafkaTransport transport,
      OutputTopic<Event> events,
      OutputTopic<Write> writes,
      Coordinator coordinator,
      RecentLosses losses,
      Limits limits) {
    memory =
        new LeaseMemory(
            limits.heap,
            () -> coordinator.view().<Long>read(LeaseMemory::sizeOf),
            (command, principal) ->
                coordinator
                    .view()
                    .<Boolean>read(state -> LeaseMemory.addsNothing(state, command, principal))
                    .orElse(false));
    coordinator.metrics().add(memory);
    coordinator.metrics().add(limits);
    keepers = new Keepers(transport);
    var sender = new CommandSender(transport, coordinator::active);
    acquires = new AcquireRoute(keepers, sender, memory);
    streams = new StreamRoutes(events, writes, sender, coordinator.view(), limits);
    health = new HealthRoutes(cluster, coordinator, sender);
    parts =
        List.of(
            acquires,
            new LossesRoute(losses),
            new CommandRoutes(sender, memory),
            new LeaseListRoute(coordinator.view(), sender),
            streams,
            new OpenApiRoute(),
            health);
    sweeper = Periodic.every(BETWEEN_SWEEPS, this::sweep);
    measurer = Periodic.nowAndEvery(BETWEEN_MEASUREMENTS, this::measure);
  }

  public HealthRoutes health() {
    return health;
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
    sweeper.close();
    measurer.close();
    keepers.close();
    parts.forEach(Routes::stop);
  }
}
