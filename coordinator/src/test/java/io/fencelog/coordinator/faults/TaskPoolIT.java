package io.fencelog.coordinator.faults;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Write;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.streams.Coordinator;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.schemas.WireSchema;
import org.junit.jupiter.api.Test;

class TaskPoolIT {
  private static final String ALL_STALLED = "(?s)(stalled.*){" + PoolAgents.AGENTS + "}";

  private final Cluster cluster = TestKafka.newNamespace();

  @Test
  void fortyAgentsLeaveOneResultForEachTaskThoughTenAreKilledAndTenPaused() {
    Programs.require("sh");
    try (var coordinator = Coordinator.start(cluster, TestKafka.newFolder(), SchemaSource.NONE);
        Cli killed = agents(3);
        Cli paused = agents(3)) {
      killed.awaitOutput(ALL_STALLED);
      paused.awaitOutput(ALL_STALLED);
      try (Cli one = agents(0);
          Cli other = agents(0)) {
        killed.kill();
        Network.shell("kill -STOP " + paused.process().pid());
        assertSucceeds(one.awaitExit());
        assertSucceeds(other.awaitExit());
      }

      Network.shell("kill -CONT " + paused.process().pid());
      assertSucceeds(paused.awaitExit());
      assertThat(paused.out().lines().filter("refused STALE_TOKEN"::equals))
          .hasSizeGreaterThanOrEqualTo(PoolAgents.AGENTS);
      assertThat(coordinator.stopped()).isNotDone();
    }

    try (var client = new WireClient(cluster)) {
      assertThat(client.committed(cluster.namespace().writes(), WireSchema.WRITE))
          .extracting(Write::getResource)
          .containsExactlyInAnyOrderElementsOf(PoolAgents.TASKS);
    }
    assertThat(Audit.run(cluster).passed()).isTrue();
  }

  private Cli agents(int stallAt) {
    return Cli.start(
        PoolAgents.class, TestKafka.bootstrapServers(), cluster.namespace().name(), "" + stallAt);
  }

  private static void assertSucceeds(Cli.Result result) {
    assertThat(result.exit()).as(result.err()).isZero();
  }
}
