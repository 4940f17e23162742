package io.fencelog.coordinator.cli.server;

import io.fencelog.coordinator.cli.Shutdown;
import io.fencelog.coordinator.cli.cluster.ClusterOptions;
import io.fencelog.coordinator.dev.embedded.DataFolder;
import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.server.webhook.Endpoint;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.tools.backup.ServerBackup;
import io.fencelog.schemas.Namespace;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    description = {
      "Run a coordinator on your Kafka cluster, for one namespace or several.",
      "Run two, and one stands by. It prints a line with \"ready\" once a namespace answers."
    },
    sortOptions = false,
    footer =
        "%nExample:%n  fencelog serve --bootstrap-server kafka:9092 --command-config kafka.properties")
public final class ServeCommand implements Runnable {
  @Mixin ClusterOptions options = new ClusterOptions();

  @Option(
      names = "--state-dir",
      paramLabel = "DIR",
      description =
          "This instance's copy of the state, which it can rebuild from Kafka. Default:"
              + " fencelog-data/serve-NAMESPACE.")
  @Nullable Path stateDir;

  @Mixin HttpOptions http = new HttpOptions();

  @Mixin MonitoringOptions monitoring = new MonitoringOptions();

  @Mixin BackupOptions backup = new BackupOptions();

  @Override
  public void run() {
    monitoring.startLog();
    Endpoint webhook = monitoring.webhook();
    ServerBackup.Options upkeep = backup.upkeep();
    Listener listener = http.listener();
    List<Cluster> clusters = options.clusters();
    Cluster cluster = clusters.get(0);
    SchemaSource registry =
        cluster.registry().<SchemaSource>map(client -> client::schema).orElse(SchemaSource.NONE);
    Ports.probe(listener.host(), listener.port(), "HTTP");
    Function<Namespace, Path> stateDirs =
        namespace -> stateDir(cluster, namespace).toAbsolutePath().normalize();
    List<Namespace> namespaces = clusters.stream().map(Cluster::namespace).toList();
    List<DataFolder> locked = new ArrayList<>();
    try (var shutdown = new Shutdown()) {
      namespaces.stream().map(stateDirs).distinct().map(DataFolder::lock).forEach(locked::add);
      try (var service =
          Service.start(
              new Service.Options(clusters, stateDirs, registry, listener, webhook, upkeep))) {
        namespaces.forEach(namespace -> announce(service, namespace));
        shutdown.await(service.stopped());
      }
    } finally {
      locked.forEach(DataFolder::close);
    }
  }

  private static void announce(Service service, Namespace namespace) {
    String line =
        "Fencelog is ready: url=%s namespace=%s".formatted(service.url(namespace), namespace);
    var unused = service.answered(namespace).thenRun(() -> System.out.println(line));
  }

  /** Namespaces can share a folder, because each keeps its state under its changelog's id. */
  private Path stateDir(Cluster cluster, Namespace namespace) {
    if (stateDir != null) {
      return stateDir;
    }
    Object property = cluster.properties().get("state.dir");
    return property == null
        ? Path.of("fencelog-data", "serve-" + namespace)
        : Path.of(property.toString());
  }
}
