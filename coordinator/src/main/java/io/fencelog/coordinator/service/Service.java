package io.fencelog.coordinator.service;

import static java.util.Objects.requireNonNull;

import io.fencelog.client.Fencelog;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.server.dashboard.NamespaceChoice;
import io.fencelog.coordinator.server.http.HttpServer;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.server.http.limits.Limits;
import io.fencelog.coordinator.server.webhook.Endpoint;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.streams.CoordinatorHost;
import io.fencelog.coordinator.streams.ProducerTimestamps;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.tools.admin.LeaseCapacity;
import io.fencelog.coordinator.tools.backup.ServerBackup;
import io.fencelog.schemas.Namespace;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * One instance of Fencelog: an HTTP server, and for each namespace a {@link Supervisor} that keeps
 * its {@link NamespaceService} running. It goes on as long as any namespace has not failed.
 */
public final class Service implements AutoCloseable {
  /**
   * What to serve, and how.
   *
   * @param clusters the namespaces, all on one Kafka cluster. URLs and keys that name no namespace
   *     are for the first
   * @param stateDirs gives each namespace's state folder. Several may have the same one
   * @param backup null to keep no backup
   */
  public record Options(
      List<Cluster> clusters,
      Function<Namespace, Path> stateDirs,
      SchemaSource registry,
      Listener listener,
      @Nullable Endpoint webhook,
      ServerBackup.@Nullable Options backup) {
    /** A namespace's budgets, from its share of the heap. */
    Limits newLimits() {
      return new Limits(listener.keys() != null, clusters.size());
    }
  }

  private final CoordinatorHost host;
  private final List<Supervisor> supervisors;
  private final HttpServer http;
  private final CompletableFuture<Void> stopped = new CompletableFuture<>();

  private Service(Options options) {
    List<Cluster> clusters = options.clusters();
    LeaseCapacity.requireRoom(Runtime.getRuntime().maxMemory(), clusters.size());
    supervisors =
        clusters.stream().map(cluster -> new Supervisor(cluster, clusters.size() > 1)).toList();
    // The port comes first. Joining the consumer groups and then failing would disturb the active
    // coordinators for nothing.
    http =
        HttpServer.startProcess(
            options.listener(), options.newLimits(), supervisors, new NamespaceChoice(supervisors));
    host = new CoordinatorHost(clusters.get(0), clusters.size());
  }

  /** Listens, and returns while the namespaces start. They wait for Kafka, if it is down. */
  public static Service start(Options options) {
    var service = new Service(options);
    service.supervisors.forEach(supervisor -> service.supervise(supervisor, options));
    return service;
  }

  /**
   * Starts one namespace, and returns before it is {@link #ready}.
   *
   * @throws OperatorException if Kafka cannot be reached, or the namespace is not fit to serve
   */
  public static Service start(
      Cluster cluster,
      Path stateDir,
      SchemaSource registry,
      Listener listener,
      @Nullable Endpoint webhook) {
    return startOne(
        new Options(List.of(cluster), unused -> stateDir, registry, listener, webhook, null));
  }

  static Service startOne(Options options) {
    var service = start(options);
    try {
      service.first().firstAttempt().applyToEither(service.stopped, unused -> null).join();
      return service;
    } catch (CompletionException e) {
      service.close();
      throw e.getCause() instanceof RuntimeException cause ? cause : e;
    }
  }

  private void supervise(Supervisor supervisor, Options options) {
    Cluster cluster = supervisor.cluster();
    var unused =
        supervisor
            .start(
                () -> NamespaceService.start(cluster, options, host, http),
                host,
                url(cluster.namespace()),
                this::stopIfAllFailed)
            .exceptionally(
                error -> {
                  stopped.completeExceptionally(error);
                  return null;
                });
  }

  private void stopIfAllFailed(RuntimeException last) {
    if (supervisors.stream().allMatch(Supervisor::hasFailed)) {
      stopped.completeExceptionally(
          supervisors.size() == 1
              ? last
              : new OperatorException(
                  "every namespace has failed, the last of them because " + last.getMessage(),
                  last));
    }
  }

  /** What {@link Fencelog#connect(Map)} needs to reach a cluster's namespace. */
  public static Map<String, Object> clientProperties(Cluster cluster) {
    var properties = new HashMap<>(cluster.properties());
    properties.remove("group.instance.id");
    properties.remove(ProducerTimestamps.ACCEPT_PROPERTY);
    properties.put("fencelog.namespace", cluster.namespace().name());
    return properties;
  }

  /** Completes once the first namespace has been {@link #answered}, or as {@link #stopped}. */
  public CompletableFuture<Void> ready() {
    return answered(first().namespace()).applyToEither(stopped, unused -> null);
  }

  /**
   * Completes once a command has gone through a namespace's log and been answered, by this
   * instance's coordinator or the one for which it stands by.
   */
  public CompletableFuture<Void> answered(Namespace namespace) {
    return supervisors.stream()
        .filter(supervisor -> supervisor.namespace().equals(namespace))
        .findFirst()
        .orElseThrow()
        .answered();
  }

  /** Completes once closed, or fails with the cause once every namespace has failed. */
  public CompletableFuture<Void> stopped() {
    return stopped.copy();
  }

  /** The first namespace's coordinator, which must be running. */
  public Coordinator coordinator() {
    return requireNonNull(first().running(), "the namespace is not running").coordinator();
  }

  private Supervisor first() {
    return supervisors.get(0);
  }

  public String url() {
    return http.url();
  }

  /** The URL for a namespace's clients. It has no prefix if this is the only namespace. */
  public String url(Namespace namespace) {
    return supervisors.size() == 1 ? url() : url() + HttpServer.NAMESPACE_PREFIX + namespace;
  }

  /** Stops all namespaces at once, each of which hands over to its standby. */
  @Override
  public synchronized void close() {
    supervisors.forEach(Supervisor::stop);
    supervisors.forEach(Supervisor::awaitStop);
    http.close();
    host.close();
    stopped.complete(null);
  }
}
