package io.fencelog.coordinator.testing;

import static java.util.concurrent.TimeUnit.MINUTES;

import io.fencelog.client.Fencelog;
import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.streams.SchemaSource;
import java.util.Map;

/**
 * A fresh namespace on the shared broker, with a coordinator and its HTTP server, ready to answer.
 *
 * <pre>{@code
 * @AutoClose static final TestService SERVICE = TestService.start();
 * }</pre>
 */
public final class TestService implements AutoCloseable {
  private final Cluster cluster;
  private final Service service;

  private TestService(Cluster cluster, SchemaSource registry) {
    this.cluster = cluster;
    service =
        Service.start(
            cluster, TestKafka.newFolder(), registry, Listener.open(Ports.LOOPBACK, 0), null);
    service.ready().orTimeout(2, MINUTES).join();
  }

  public static TestService start() {
    return start(TestKafka.newNamespace(), SchemaSource.NONE);
  }

  /** Serves a namespace that exists. */
  public static TestService start(Cluster cluster, SchemaSource registry) {
    return new TestService(cluster, registry);
  }

  public Cluster cluster() {
    return cluster;
  }

  public Coordinator coordinator() {
    return service.coordinator();
  }

  public String url() {
    return service.url();
  }

  /** A new client, for the caller to close. */
  public Fencelog connect() {
    return connect(Map.of());
  }

  public Fencelog connect(Map<String, ?> extra) {
    Map<String, Object> properties = Service.clientProperties(cluster);
    properties.put("fencelog.connect.timeout.ms", 60_000);
    properties.putAll(extra);
    return Fencelog.connect(properties);
  }

  @Override
  public void close() {
    service.close();
  }
}
