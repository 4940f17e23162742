package io.fencelog.coordinator.dev.embedded;

import static io.fencelog.coordinator.dev.embedded.Ports.LOOPBACK;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.coordinator.log.OperatorException;
import java.io.OutputStream;
import java.io.PrintStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import kafka.server.KafkaConfig;
import kafka.server.KafkaRaftServer;
import org.apache.kafka.common.Uuid;
import org.apache.kafka.common.utils.Time;
import org.apache.kafka.metadata.storage.Formatter;
import org.apache.kafka.server.common.MetadataVersion;

/**
 * Apache Kafka, as broker and KRaft controller in one, on loopback. It has no replica to fall back
 * on, so it syncs each record to disk before it acknowledges.
 */
public final class EmbeddedBroker implements AutoCloseable {
  /** Not a broker setting: brokers that are to form one cluster are given the same value. */
  public static final String CLUSTER_ID = "cluster.id";

  private static final String CONTROLLER = "CONTROLLER";

  private final KafkaRaftServer server;
  private final int port;

  private EmbeddedBroker(KafkaRaftServer server, int port) {
    this.server = server;
    this.port = port;
  }

  /** Starts a broker on its folder's data, if any. Port 0 means a free one. */
  public static EmbeddedBroker start(Path folder, int port) {
    return start(folder, port, Map.of());
  }

  /**
   * Starts a broker with other settings. The clients' listener is named {@code CLIENT}, and the
   * controller's {@code CONTROLLER}.
   */
  public static EmbeddedBroker start(Path folder, int port, Map<String, String> overrides) {
    int clientPort = port == 0 ? Ports.free() : Ports.probe(LOOPBACK, port, "Kafka");
    Path logs = folder.toAbsolutePath();
    if (logs.toString().contains(",")) {
      throw new OperatorException(
          "Kafka cannot keep data in %s, whose path has a comma: choose another folder"
              .formatted(logs));
    }
    Map<String, Object> settings = settings(logs, clientPort, Ports.free());
    settings.putAll(overrides);
    KafkaRaftServer server = null;
    try {
      var config = KafkaConfig.apply(settings, false, true);
      if (!Files.exists(logs.resolve("meta.properties"))) {
        format(logs, config, overrides.getOrDefault(CLUSTER_ID, Uuid.randomUuid().toString()));
      }
      server = new KafkaRaftServer(config, Time.SYSTEM);
      server.startup();
      return new EmbeddedBroker(server, clientPort);
    } catch (Exception | ExceptionInInitializerError e) {
      // Kafka throws that Error if a signal arrives before it has added its shutdown hook.
      if (server != null) {
        server.shutdown();
      }
      throw new OperatorException(
          "the embedded Kafka cannot start in %s: %s".formatted(logs, rootOf(e)), e);
    }
  }

  private static Map<String, Object> settings(Path logs, int port, int controllerPort) {
    var settings = new HashMap<String, Object>();
    settings.put("process.roles", "broker,controller");
    settings.put("node.id", "1");
    settings.put("log.dirs", logs.toString());
    settings.put(
        "listeners",
        "CLIENT://%s:%s,%s://%s:%s"
            .formatted(LOOPBACK, port, CONTROLLER, LOOPBACK, controllerPort));
    settings.put("listener.security.protocol.map", "CLIENT:PLAINTEXT,CONTROLLER:PLAINTEXT");
    settings.put("inter.broker.listener.name", "CLIENT");
    settings.put("controller.listener.names", CONTROLLER);
    settings.put("controller.quorum.voters", "1@" + LOOPBACK + ":" + controllerPort);

    settings.put("auto.create.topics.enable", "false");
    settings.put("log.flush.interval.messages", "1");
    for (String topic :
        List.of("offsets.topic", "transaction.state.log", "share.coordinator.state.topic")) {
      settings.put(topic + ".num.partitions", "1");
      settings.put(topic + ".replication.factor", "1");
    }
    settings.put("transaction.state.log.min.isr", "1");
    settings.put("share.coordinator.state.topic.min.isr", "1");

    // These speed up a start after a crash, which waits for the dead broker's session to expire and
    // rereads the last segment of each log.
    settings.put("broker.session.timeout.ms", "2000");
    settings.put("broker.heartbeat.interval.ms", "200");
    settings.put("log.segment.bytes", String.valueOf(64 << 20));
    settings.put("group.initial.rebalance.delay.ms", "0");
    settings.put("transaction.abort.timed.out.transaction.cleanup.interval.ms", "1000");

    settings.put("num.network.threads", "2");
    settings.put("num.io.threads", "4");
    settings.put("background.threads", "2");
    settings.put("log.cleaner.dedupe.buffer.size", String.valueOf(16 << 20));
    return settings;
  }

  private static void format(Path logs, KafkaConfig config, String clusterId) throws Exception {
    new Formatter()
        .setPrintStream(new PrintStream(OutputStream.nullOutputStream(), false, UTF_8))
        .setClusterId(clusterId)
        .setNodeId(config.nodeId())
        .setControllerListenerName(CONTROLLER)
        .setReleaseVersion(MetadataVersion.latestProduction())
        .setMetadataLogDirectory(logs.toString())
        .addDirectory(logs.toString())
        .run();
  }

  private static Throwable rootOf(Throwable failure) {
    Throwable cause = failure.getCause();
    return cause == null ? failure : rootOf(cause);
  }

  /** The value for a client's {@code bootstrap.servers}. */
  public String bootstrapServers() {
    return LOOPBACK + ":" + port;
  }

  public int port() {
    return port;
  }

  @Override
  public void close() {
    server.shutdown();
    server.awaitShutdown();
  }
}
