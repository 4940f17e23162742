package io.fencelog.coordinator.client;

import static io.fencelog.coordinator.client.Served.LONG;
import static io.fencelog.coordinator.client.Served.bytes;
import static io.fencelog.coordinator.client.Served.eventually;
import static io.fencelog.coordinator.client.Served.readUntil;
import static java.util.concurrent.TimeUnit.MINUTES;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.fencelog.avro.Write;
import io.fencelog.client.Change;
import io.fencelog.client.Fencelog;
import io.fencelog.client.FencelogException;
import io.fencelog.client.Lease;
import io.fencelog.client.Task;
import io.fencelog.coordinator.service.Service;
import io.fencelog.coordinator.testing.Relay;
import java.io.File;
import java.net.URL;
import java.net.URLClassLoader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Map;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Execution;

/** A client over HTTP whose server dies, falls silent or stops. */
@Timeout(value = 3, unit = MINUTES)
class FailoverIT {
  @AutoClose static final Served SERVED = new Served(Served.Via.HTTP);

  private final Fencelog others = SERVED.client;
  @AutoClose private final Relay first = new Relay(SERVED.url());

  @Test
  @Execution(CONCURRENT)
  void aDeadServerCostsNoLeasePlaceOrRecord() throws Exception {
    survives("dead", first.url(), first::close);
  }

  @Test
  @Execution(CONCURRENT)
  void aSilentServerCostsNoLeasePlaceOrRecord() throws Exception {
    survives("silent", first.url(), first::freeze);
  }

  @Test
  @Execution(CONCURRENT)
  void aStoppingServerCostsNoLeasePlaceOrRecord() throws Exception {
    try (Service standby = SERVED.startInstance()) {
      standby.ready().get();
      survives("stopping", standby.url(), standby::close);
    }
  }

  private void survives(String name, String url, Runnable fault) throws Exception {
    String queue = name + "/queue";
    try (Fencelog client = SERVED.connect(Map.of("fencelog.url", url + ", " + SERVED.url()));
        Lease held = client.lease(name).ttl(Duration.ofSeconds(6)).acquire();
        var writes = client.writes(client.position())) {
      Lease blocker = others.lease(queue).ttl(LONG).acquire();
      var ours = client.lease(queue).ttl(LONG).waitUpTo(LONG).acquireAsync();
      SERVED.awaitWaiters(queue, 1);
      var later = others.lease(queue).waitUpTo(LONG).acquireAsync();
      SERVED.awaitWaiters(queue, 2);
      held.write("k", bytes("before"));
      readUntil(writes, write -> write.getResource().equals(name));
      var renewals = new AtomicInteger();

      fault.run();
      client.onRenewal(roundTrip -> renewals.incrementAndGet());
      assertThat(held.write("k", bytes("after"))).isEqualTo(2);
      // Four renewals take longer than the TTL, and than a server takes to notice a hang-up.
      eventually().until(() -> renewals.get() >= 4 || !held.isHeld());
      held.ensureHeld();
      assertThat(readUntil(writes, write -> write.getResource().equals(name)))
          .filteredOn(write -> write.getResource().equals(name))
          .extracting(Write::getVersion)
          .containsExactly(2L);

      blocker.release();
      CompletableFuture.anyOf(ours, later).get();
      assertThat(later).isNotDone();
      first.thaw();
      assertThat(ours.get().write("k", bytes("first"))).isEqualTo(1);
      ours.get().release();
      later.get().release();
    }
  }

  @Test
  @Execution(CONCURRENT)
  void aWaiterWhoseOnlyConnectionBreaksIsStillGranted() throws Exception {
    var cut = new AtomicBoolean();
    try (var relay = new Relay(SERVED.url(), (toServer, text) -> !cut.get());
        Fencelog client = SERVED.connect(Map.of("fencelog.url", relay.url()))) {
      Lease blocker = others.lease("broken").ttl(LONG).acquire();
      var ours = client.lease("broken").waitUpTo(LONG).acquireAsync();
      SERVED.awaitWaiters("broken", 1);
      cut.set(true);
      relay.cut();
      SERVED.awaitWaiters("broken", 0);
      cut.set(false);
      SERVED.awaitWaiters("broken", 1);
      blocker.release();
      assertThat(ours.get().token()).isGreaterThan(blocker.token());
    }
  }

  @Test
  @Execution(CONCURRENT)
  void aTaskIsFinishedOnceThroughAnOutageThatItsLeaseOutlasts() throws Exception {
    others.queue("outage").submit(Map.of("1", bytes("")));
    var deaf = new AtomicBoolean();
    try (var relay = new Relay(SERVED.url(), (toServer, text) -> toServer || !deaf.get());
        Fencelog client =
            SERVED.connect(Map.of("fencelog.url", relay.url(), "fencelog.timeout.ms", 2_000))) {
      Task task = client.queue("outage").ttl(LONG).waitUpTo(LONG).acquire();
      deaf.set(true);
      CompletableFuture.delayedExecutor(4, SECONDS).execute(() -> deaf.set(false));

      assertThat(task.finish(Change.write("result", bytes("r"))).versions()).containsExactly(1L);
    }
    assertThat(others.queue("outage").counts().getFinished()).isOne();
  }

  @Test
  void aWrongKeyIsNamedAtOnce() {
    assertThatThrownBy(() -> Fencelog.connect(SERVED.url(), "wrong"))
        .isExactlyInstanceOf(FencelogException.class)
        .hasMessageContaining("key");
  }

  @Test
  void aClientOverHttpRunsWithoutKafkasClasses() throws Exception {
    var withoutKafka = new ArrayList<URL>();
    for (String entry : System.getProperty("java.class.path").split(File.pathSeparator, -1)) {
      // The manifests of the server's and the command line's jars would bring in more.
      if (!entry.contains("/org/apache/kafka/") && !entry.matches(".*/fencelog(-cli)?\\.jar")) {
        withoutKafka.add(Path.of(entry).toUri().toURL());
      }
    }
    try (var loader =
        new URLClassLoader(
            withoutKafka.toArray(URL[]::new), ClassLoader.getPlatformClassLoader())) {
      assertThatThrownBy(() -> loader.loadClass("org.apache.kafka.common.KafkaException"))
          .isInstanceOf(ClassNotFoundException.class);
      var program =
          (Callable<?>)
              loader
                  .loadClass(WithoutKafka.class.getName())
                  .getConstructor(String.class, String.class)
                  .newInstance(SERVED.url(), SERVED.key());
      assertThat(program.call()).isEqualTo("no Kafka");
    }
  }

  /** A program that leases, writes and subscribes. */
  public record WithoutKafka(String url, String key) implements Callable<String> {
    @Override
    public String call() throws InterruptedException {
      try (var client = Fencelog.connect(url, key);
          var writes = client.writes(client.position())) {
        client.lease("no Kafka").run(lease -> lease.write("without Kafka", new byte[0]));
        while (true) {
          for (Write write : writes.poll(Duration.ofMinutes(2))) {
            if (write.getKey().equals("without Kafka")) {
              return write.getResource();
            }
          }
        }
      }
    }
  }
}
