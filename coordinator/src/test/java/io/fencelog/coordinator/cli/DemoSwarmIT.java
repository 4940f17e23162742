package io.fencelog.coordinator.cli;

import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Http;
import java.nio.file.Path;
import java.time.Duration;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DemoSwarmIT {
  @Test
  void theAgentsAreAtWorkOnTheDashboardThatItNamesAndLeaveNothingBehind(@TempDir Path scratch) {
    var command = Cli.command("demo", "--swarm");
    command.add(1, "-Djava.io.tmpdir=" + scratch);
    try (Cli swarm = Cli.start(new ProcessBuilder(command))) {
      var http = new Http(swarm.awaitOutput("(http://\\S+)/\\s").group(1));
      assertThat(http.get("/").body()).contains("<title>Fencelog</title>");
      awaitAnswer(http, "/ui/history?name=plans/launch", "WRITTEN");
      awaitAnswer(http, "/v1/leases?resource=datasets/sales", "\"shared\":true");
      awaitAnswer(http, "/v1/tasks?queue=research&state=failed", "404 Not Found");
      awaitAnswer(http, "/v1/tasks?queue=review", "topic-");
      swarm.awaitOutput(
          "researcher-\\d+ +commits research/\\S+ with token \\d+: (STALE_TOKEN|LEASE_ENDED)");
      // On a starved machine, the broker complains that its own heartbeat is late.
      String logged = swarm.terminate().err().replaceAll(".*event queue overloaded.*", "");
      assertThat(logged).doesNotContain("ERROR", "\tat ");
    }
    assertThat(scratch).isEmptyDirectory();
  }

  private static void awaitAnswer(Http http, String path, String text) {
    await(path).atMost(Duration.ofMinutes(2)).until(() -> http.get(path).body().contains(text));
  }
}
