package io.fencelog.coordinator.service;

import static io.fencelog.coordinator.dev.embedded.Ports.LOOPBACK;

import io.fencelog.coordinator.dev.embedded.DataFolder;
import io.fencelog.coordinator.dev.embedded.EmbeddedBroker;
import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.server.http.Listener;
import io.fencelog.coordinator.server.webhook.Endpoint;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.tools.admin.Init;
import io.fencelog.coordinator.tools.backup.ServerBackup;
import io.fencelog.schemas.Namespace;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/** All of Fencelog in one process, on loopback: a broker, the default namespace and its service. */
public final class DevServer implements AutoCloseable {
  private final Deque<Runnable> closers;
  private final String bootstrapServers;
  private final Service service;

  /** Starts on a folder's data, if there is any. The broker stays on loopback. */
  public static DevServer start(
      Path data,
      Listener http,
      int kafkaPort,
      @Nullable Endpoint webhook,
      ServerBackup.@Nullable Options backup) {
    return start(data, http, kafkaPort, webhook, backup, new ArrayDeque<>());
  }

  /** Starts on a new folder, which closing removes. Port 0 means a free one. */
  public static DevServer temporary(int httpPort) throws IOException {
    Path data = Files.createTempDirectory("fencelog-demo");
    Deque<Runnable> closers = new ArrayDeque<>();
    closers.push(() -> DataFolder.delete(data));
    return start(data, Listener.open(LOOPBACK, httpPort), 0, null, null, closers);
  }

  private static DevServer start(
      Path data,
      Listener http,
      int kafkaPort,
      @Nullable Endpoint webhook,
      ServerBackup.@Nullable Options backup,
      Deque<Runnable> closers) {
    try {
      return new DevServer(data, http, kafkaPort, webhook, backup, closers);
    } catch (RuntimeException e) {
      closers.forEach(Runnable::run);
      throw e;
    }
  }

  private DevServer(
      Path data,
      Listener http,
      int kafkaPort,
      @Nullable Endpoint webhook,
      ServerBackup.@Nullable Options backup,
      Deque<Runnable> closers) {
    this.closers = closers;
    if (kafkaPort != 0 && http.port() == kafkaPort) {
      throw new OperatorException("HTTP and Kafka cannot share port " + kafkaPort);
    }
    DataFolder folder = DataFolder.lock(data);
    closers.push(folder::close);
    Ports.probe(http.host(), http.port(), "HTTP");
    EmbeddedBroker broker = EmbeddedBroker.start(folder.path().resolve("kafka"), kafkaPort);
    closers.push(broker::close);
    bootstrapServers = broker.bootstrapServers();
    Init.run(cluster());

    var properties = new HashMap<>(cluster().properties());
    // With static membership, a restarted coordinator need not wait for its old session to expire.
    properties.put("group.instance.id", "dev");
    properties.put("num.standby.replicas", 0);
    service =
        Service.startOne(
            new Service.Options(
                List.of(new Cluster(properties, Namespace.DEFAULT)),
                unused -> folder.path().resolve("state"),
                SchemaSource.NONE,
                http,
                webhook,
                backup));
    closers.push(service::close);
  }

  public String bootstrapServers() {
    return bootstrapServers;
  }

  public Cluster cluster() {
    return new Cluster(Map.of("bootstrap.servers", bootstrapServers), Namespace.DEFAULT);
  }

  public Service service() {
    return service;
  }

  @Override
  public void close() {
    while (!closers.isEmpty()) {
      closers.pop().run();
    }
  }
}
