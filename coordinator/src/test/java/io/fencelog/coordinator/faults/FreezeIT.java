package io.fencelog.coordinator.faults;

import static io.fencelog.coordinator.faults.Coordinators.PATIENCE;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.schemas.WireSchema;
import java.util.concurrent.Executors;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class FreezeIT {
  private static final int TTL_MS = 8_000;

  private final Cluster cluster = TestKafka.newNamespace();
  private final Coordinators coordinators = new Coordinators(cluster);

  /** What the frozen coordinator last knew of the lease has long run out when it thaws. */
  @Test
  void aThawedCoordinatorEndsNoLeaseThatWasRenewedMeanwhile() {
    Programs.require("sh");
    var renewer = Executors.newSingleThreadScheduledExecutor();
    try (Cli a = coordinators.serve("a");
        Cli b = coordinators.serve("b");
        var admin = cluster.admin();
        var client = new WireClient(cluster)) {
      a.awaitOutput("ready");
      b.awaitOutput("ready");
      boolean aIsActive = coordinators.awaitActiveOf(2, admin).equals("a");
      Cli frozen = aIsActive ? a : b;
      Cli successor = aIsActive ? b : a;
      long token = client.ask("acquire job holder=worker graceMs=0 ttlMs=" + TTL_MS).getToken();
      byte[] renewal = WireClient.framed("renew job token=" + token);
      var unused = renewer.scheduleWithFixedDelay(() -> client.send(renewal), 0, 250, MILLISECONDS);
      String write = "write job value=step token=" + token;
      assertThat(client.ask(write).getVersion()).isEqualTo(1);

      Network.shell("kill -STOP " + frozen.process().pid());
      long frozenAt = System.nanoTime();
      assertThat(client.ask(write).getVersion()).isEqualTo(2);
      await()
          .atMost(PATIENCE)
          .until(() -> System.nanoTime() - frozenAt > MILLISECONDS.toNanos(TTL_MS + 500));
      Network.shell("kill -CONT " + frozen.process().pid());

      coordinators.awaitActiveOf(2, admin);
      assertThat(client.ask(write).getVersion()).isEqualTo(3);
      successor.terminate();
      assertThat(client.ask(write).getVersion()).isEqualTo(4);
      client.ask("release job token=" + token);
      frozen.terminate();

      assertThat(client.committed(cluster.namespace().writes(), WireSchema.WRITE))
          .extracting(Write::getVersion)
          .containsExactly(1L, 2L, 3L, 4L);
      assertThat(client.committed(cluster.namespace().events(), WireSchema.EVENT))
          .extracting(Event::getKind)
          .containsOnlyOnce(EventKind.GRANTED, EventKind.RELEASED)
          .doesNotContain(EventKind.EXPIRED);
      assertThat(Audit.run(cluster).passed()).isTrue();
    } finally {
      renewer.shutdownNow();
    }
  }

  /** The group would wait far longer than the client does. */
  @ParameterizedTest
  @ValueSource(strings = {"KILL", "STOP"})
  void theStandbyTakesOverWithoutWaitingForTheSessionTimeout(String signal) {
    Programs.require("sh");
    String patient = "--property=session.timeout.ms=280000";
    try (Cli a = coordinators.serve("a", patient);
        Cli b = coordinators.serve("b", patient);
        var admin = cluster.admin();
        var client = new WireClient(cluster)) {
      a.awaitOutput("ready");
      b.awaitOutput("ready");
      boolean aIsActive = coordinators.awaitActiveOf(2, admin).equals("a");
      long token = client.ask("acquire job holder=worker ttlMs=600000").getToken();

      Network.shell("kill -" + signal + " " + (aIsActive ? a : b).process().pid());

      assertThat(client.ask("write job value=x token=" + token).getVersion()).isEqualTo(1);
      assertThat((aIsActive ? b : a).err()).contains("it was removed from the group");
    }
  }
}
