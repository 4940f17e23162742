package io.fencelog.coordinator.streams;

import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.fencelog.avro.Event;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.LogLines;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.TopicAdmin;
import io.fencelog.coordinator.testing.WireClient;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class TrimmedLogIT {
  private final Cluster cluster = TestKafka.newNamespace();

  @Test
  void aCoordinatorThatWakesBehindATrimGivesUpOnlyIfTheCommittedStateIsBehindItToo()
      throws Exception {
    var paused = new CompletableFuture<Void>();
    var woken = new CompletableFuture<Void>().completeOnTimeout(null, 2, MINUTES);
    var pause =
        new CoordinatorListener() {
          @Override
          public void decided(Event event) {
            paused.complete(null);
            woken.join();
          }
        };
    try (var log = new LogLines(StreamsRunner.class);
        var client = new WireClient(cluster);
        var host = new CoordinatorHost(cluster, 1);
        var coordinator =
            Coordinator.start(cluster, TestKafka.newFolder(), SchemaSource.NONE, pause, host)) {
      client.send(WireClient.framed("acquire job holder=A"));
      paused.get(1, MINUTES);
      // A fetch that is under way brings only the first few.
      for (int i = 0; i < 50; i++) {
        client.send(WireClient.framed("acquire job holder=B"));
      }
      new TopicAdmin(cluster).empty(cluster.namespace().commands());
      woken.complete(null);

      log.await("Starting over from the last commit");
      assertThatThrownBy(() -> coordinator.stopped().get(1, MINUTES))
          .hasMessageContaining("where the state leaves off");
    }
  }
}
