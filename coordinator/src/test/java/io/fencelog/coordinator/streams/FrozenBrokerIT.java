package io.fencelog.coordinator.streams;

import static io.fencelog.coordinator.dev.embedded.Ports.LOOPBACK;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.dev.embedded.EmbeddedBroker;
import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.testing.Relay;
import io.fencelog.schemas.Namespace;
import java.net.URI;
import java.nio.file.Path;
import java.time.Duration;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.NewTopic;
import org.apache.kafka.clients.consumer.Consumer;
import org.apache.kafka.common.TopicPartition;
import org.apache.kafka.common.Uuid;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * A broker that freezes still accepts connections, so no error tells a client to look elsewhere.
 */
class FrozenBrokerIT {
  private static final String TOPIC = "topic";

  private final String clusterId = Uuid.randomUuid().toString();
  private final int controllerPort = Ports.free();

  @TempDir Path folder;

  /** A takeover needs the first two clients, which have been idle since the last one. */
  @Test
  void clientsThatKnowOnlyTheFrozenLeaderFindItsSuccessor() {
    int[] ports = {Ports.free(), Ports.free()};
    try (var relay = new Relay("tcp://" + LOOPBACK + ":" + ports[1]);
        var survivor = broker(1, ports[0], ports[0])) {
      var cluster =
          new Cluster(Map.of("bootstrap.servers", survivor.bootstrapServers()), Namespace.DEFAULT);
      var streams = new StreamsClients(cluster, null, null, null, null, "", () -> false);
      int relayPort = URI.create(relay.url()).getPort();
      var viaRelay =
          new Cluster(Map.of("bootstrap.servers", LOOPBACK + ":" + relayPort), Namespace.DEFAULT);
      try (Admin ofStreams = streams.getAdmin(cluster.withShortTimeouts().properties());
          var consumer = viaRelay.withShortTimeouts().consumer();
          Admin own = cluster.admin()) {
        try (var unused = broker(2, ports[1], relayPort)) {
          var ledByTwo = new NewTopic(TOPIC, Map.of(0, List.of(2, 1)));
          cluster.await(ofStreams.createTopics(List.of(ledByTwo)).all());
          awaitEndOffset(cluster, own);
          awaitEndOffset(cluster, ofStreams);
          assertThat(firstOffset(consumer)).isZero();
          relay.freeze();
        }

        assertThat(firstOffset(consumer)).isZero();
        assertThat(cluster.endOffset(ofStreams, TOPIC)).isZero();
        awaitEndOffset(cluster, own);
      }
    }
  }

  /** Allows for four unanswered requests. A consumer that clings to the leader needs more. */
  private static long firstOffset(Consumer<byte[], byte[]> consumer) {
    var partition = new TopicPartition(TOPIC, 0);
    consumer.unsubscribe(); // As between restores. The next assignment then asks for metadata.
    consumer.assign(List.of(partition));
    consumer.seekToBeginning(List.of(partition));
    return consumer.position(partition, Duration.ofSeconds(28));
  }

  private static void awaitEndOffset(Cluster cluster, Admin admin) {
    await()
        .atMost(2, MINUTES)
        .ignoreException(OperatorException.class)
        .untilAsserted(() -> assertThat(cluster.endOffset(admin, TOPIC)).isZero());
  }

  /** Broker 1 is also the controller. The brokers reach each other without the relay. */
  private EmbeddedBroker broker(int id, int port, int advertisedPort) {
    String peers = "PEERS://%s:%d".formatted(LOOPBACK, Ports.free());
    String listeners = "CLIENT://%s:%d,%s".formatted(LOOPBACK, port, peers);
    String controller = LOOPBACK + ":" + controllerPort;
    var settings = new HashMap<String, String>();
    settings.put(EmbeddedBroker.CLUSTER_ID, clusterId);
    settings.put("node.id", String.valueOf(id));
    settings.put("process.roles", id == 1 ? "broker,controller" : "broker");
    settings.put("controller.quorum.voters", "1@" + controller);
    settings.put("listeners", id == 1 ? listeners + ",CONTROLLER://" + controller : listeners);
    settings.put(
        "advertised.listeners", "CLIENT://%s:%d,%s".formatted(LOOPBACK, advertisedPort, peers));
    settings.put("inter.broker.listener.name", "PEERS");
    settings.put(
        "listener.security.protocol.map", "CLIENT:PLAINTEXT,PEERS:PLAINTEXT,CONTROLLER:PLAINTEXT");
    // A busy machine must not move the leadership before the test does.
    settings.put("broker.session.timeout.ms", "60000");
    return EmbeddedBroker.start(folder.resolve("broker" + id), port, settings);
  }
}
