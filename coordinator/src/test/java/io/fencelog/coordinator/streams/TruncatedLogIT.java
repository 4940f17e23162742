package io.fencelog.coordinator.streams;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.dev.embedded.EmbeddedBroker;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.admin.Init;
import io.fencelog.schemas.Namespace;
import java.io.IOException;
import java.nio.channels.FileChannel;
import java.nio.file.Files;
import java.nio.file.Path;
import java.nio.file.StandardOpenOption;
import java.util.Map;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/**
 * An unclean election leaves the same topic with a shorter log. Here the broker loses the tail of
 * its file instead, which looks the same from outside and needs only one broker.
 */
class TruncatedLogIT {
  private static final Map<String, String> PATIENT = Map.of("broker.session.timeout.ms", "9000");

  @TempDir Path folder;

  @Test
  void stopsARunningCoordinatorAndALaterOneEvenAfterTheLogHasGrownBack() throws IOException {
    Path logs = folder.resolve("kafka");
    var broker = EmbeddedBroker.start(logs, 0, PATIENT);
    Map<String, Object> properties = Map.of("bootstrap.servers", broker.bootstrapServers());
    var running = new Cluster(properties, new Namespace("running"));
    var resting = new Cluster(properties, new Namespace("resting"));
    try {
      Init.run(running);
      Init.run(resting);
      long runningSize = Files.size(segment(logs, running));
      long restingSize = Files.size(segment(logs, resting));
      startAndGrant(resting).close();
      try (var coordinator = startAndGrant(running)) {
        broker.close();
        truncate(segment(logs, running), runningSize);
        truncate(segment(logs, resting), restingSize);
        broker = EmbeddedBroker.start(logs, broker.port(), PATIENT);

        LostLogIT.assertStops(coordinator, "has lost records that were already decided");
      }

      for (Cluster cluster : new Cluster[] {running, resting}) {
        try (var client = new WireClient(cluster)) {
          for (int i = 0; i < 10; i++) {
            client.send(WireClient.framed("acquire job holder=B"));
          }
        }
        LostLogIT.assertStaysStopped(cluster, folder.resolve("fresh"), "fencelog restore");
      }
    } finally {
      broker.close();
    }
  }

  private Coordinator startAndGrant(Cluster cluster) {
    var coordinator = Coordinator.start(cluster, folder.resolve("state"), SchemaSource.NONE);
    try (var client = new WireClient(cluster)) {
      for (String holder : new String[] {"A", "B", "C"}) {
        byte[] cycle =
            WireClient.framed("acquire job holder=" + holder, "release job ticket=" + holder);
        assertThat(client.ask(cycle).getToken()).isPositive();
      }
    }
    return coordinator;
  }

  private static Path segment(Path logs, Cluster cluster) {
    return logs.resolve(cluster.namespace().commands() + "-0").resolve("0".repeat(20) + ".log");
  }

  private static void truncate(Path segment, long size) throws IOException {
    try (var file = FileChannel.open(segment, StandardOpenOption.WRITE)) {
      file.truncate(size);
    }
    // Without its indexes and its snapshots of producers, the broker goes by the file alone.
    try (var files = Files.list(segment.getParent())) {
      for (Path file : files.filter(f -> f.toString().matches(".*(index|snapshot)")).toList()) {
        Files.delete(file);
      }
    }
  }
}
