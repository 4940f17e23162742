package io.fencelog.coordinator.cli;

import io.fencelog.coordinator.dev.embedded.DataFolder;
import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.server.webhook.Endpoint;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.service.Startup;
import io.fencelog.coordinator.streams.SchemaSource;
import java.nio.file.Path;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.Command;
import picocli.CommandLine.Mixin;
import picocli.CommandLine.Option;

@Command(
    description = {
      "Run a coordinator on your Kafka cluster.",
      "Run two, and one stands by. It prints a line with \"ready\" once the namespace answers."
    },
    sortOptions = false,
    footer =
        "%nExample:%n  fencelog serve --bootstrap-server kafka:9092 --command-config kafka.properties")
final class ServeCommand implements Runnable {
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

  @Override
  public void run() {
    monitoring.startLog();
    Endpoint webhook = monitoring.webhook();
    Listener listener = http.listener();
    Cluster cluster = options.cluster();
    SchemaSource registry =
        cluster.registry().<SchemaSource>map(client -> client::schema).orElse(SchemaSource.NONE);
    // Check the port before joining the consumer group. Joining and then failing would disturb the
    // active coordinator for nothing.
    Ports.probe(listener.host(), listener.port(), "HTTP");
    try (var shutdown = new Shutdown();
        var state = DataFolder.lock(stateDir(cluster));
        var service =
            Startup.outlastingOutages(
                cluster,
                listener,
                () -> Service.start(cluster, state.path(), registry, listener, webhook),
                shutdown::await)) {
      if (service != null && shutdown.await(service.ready())) {
        System.out.printf(
            "Fencelog is ready: url=%s namespace=%s%n", service.url(), cluster.namespace());
        shutdown.await(service.stopped());
      }
    }
  }

  private Path stateDir(Cluster cluster) {
    if (stateDir != null) {
      return stateDir;
    }
    Object property = cluster.properties().get("state.dir");
    return property == null
        ? Path.of("fencelog-data", "serve-" + cluster.namespace())
        : Path.of(property.toString());
  }
}
