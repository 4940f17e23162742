package io.fencelog.coordinator.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMillis;
import static java.time.Duration.ofMinutes;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.avro.Write;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.client.Position;
import io.fencelog.coordinator.dev.embedded.Ports;
import io.fencelog.coordinator.testing.Cli;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.Semaphore;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.stream.Collectors;
import java.util.stream.LongStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DevIT {
  private static final int IN_FLIGHT = 200;
  private static final int MAX_WRITES = 200_000;

  @TempDir Path data;
  private final int kafkaPort = Ports.free();
  private final String kafka = "127.0.0.1:" + kafkaPort;

  /** Each write's value, by the version that it was told. */
  private final Map<Long, String> acknowledged = new ConcurrentHashMap<>();

  private final AtomicBoolean loading = new AtomicBoolean(true);

  private Cli dev() {
    return Cli.start("dev", "--data=" + data, "--port=0", "--kafka-port=" + kafkaPort);
  }

  private Fencelog connect() {
    return Fencelog.connect(
        Map.of(
            "bootstrap.servers", kafka,
            "fencelog.connect.timeout.ms", 60_000,
            "fencelog.timeout.ms", 120_000));
  }

  @Test
  void killedUnderLoadItLosesNothingAndRepeatsNothing() throws Exception {
    try (Cli first = dev()) {
      first.awaitOutput("ready: url=http://127.0.0.1:[1-9][0-9]* kafka=" + kafka);
      Fencelog fencelog = connect();
      Lease lease = fencelog.lease("busy").holder("writer").ttl(ofMinutes(5)).acquire();
      CompletableFuture<Integer> sent = CompletableFuture.supplyAsync(() -> load(lease));
      awaitAcknowledged(3_000);
      long lastToken = tokenOfABriefLease(fencelog);
      first.kill();
      assertThat(sent).isNotDone();

      try (Cli second = dev();
          fencelog) {
        second.awaitOutput("ready");
        awaitAcknowledged(acknowledged.size() + 2 * IN_FLIGHT);
        loading.set(false);
        int writes = sent.get();

        // Every write was answered in the end, and a write applied twice would leave a gap.
        assertThat(acknowledged.keySet())
            .isEqualTo(LongStream.rangeClosed(1, writes).boxed().collect(Collectors.toSet()));
        List<Write> seen = writesBefore(fencelog, lease);
        assertThat(seen).hasSize(writes);
        for (int i = 0; i < writes; i++) {
          assertThat(seen.get(i).getVersion()).isEqualTo(i + 1);
          assertThat(UTF_8.decode(seen.get(i).getValue()).toString())
              .isEqualTo(acknowledged.get(i + 1L));
        }
        assertThat(fencelog.inspect("busy").token()).isEqualTo(lease.token());
        assertThat(fencelog.lease("busy").tryAcquire()).isEmpty();
        assertThat(tokenOfABriefLease(fencelog)).isGreaterThan(lastToken);
        fencelog.close();

        Cli.Result audit = InProcess.run("audit", "--bootstrap-server", kafka);
        assertThat(audit.exit()).as("%s", audit).isZero();
        OperatorErrorsIT.assertOneLine(
            InProcess.run("dev", "--data=" + data, "--port=0", "--kafka-port=0"), "is in use");
        assertThat(second.terminate().err()).doesNotContain("ERROR", "\tat ", "gave up");
        assertThat(data.resolve("kafka/.kafka_cleanshutdown")).exists();
      }
    } finally {
      loading.set(false);
    }
  }

  private int load(Lease lease) {
    var room = new Semaphore(IN_FLIGHT);
    int sent = 0;
    while (loading.get() && sent < MAX_WRITES) {
      room.acquireUninterruptibly();
      String value = "write " + sent++;
      var unused =
          lease
              .writeAsync("counter", value.getBytes(UTF_8))
              .thenAccept(version -> acknowledged.put(version, value))
              .whenComplete((done, failure) -> room.release());
    }
    room.acquireUninterruptibly(IN_FLIGHT);
    return sent;
  }

  private void awaitAcknowledged(int count) {
    await()
        .atMost(ofMinutes(2))
        .pollInterval(ofMillis(10))
        .until(() -> acknowledged.size() > count);
  }

  private static long tokenOfABriefLease(Fencelog fencelog) throws InterruptedException {
    try (Lease lease = fencelog.lease("brief").acquire()) {
      return lease.token();
    }
  }

  /** All that the writes topic has before a last write, which marks its end. */
  private static List<Write> writesBefore(Fencelog fencelog, Lease lease) {
    lease.write("end", new byte[0]);
    var seen = new ArrayList<Write>();
    try (var feed = fencelog.writes(Position.START)) {
      await()
          .atMost(ofMinutes(2))
          .pollInterval(ofMillis(1))
          .until(
              () ->
                  seen.addAll(feed.poll(ofMillis(100)))
                      && seen.get(seen.size() - 1).getKey().equals("end"));
    }
    return seen.subList(0, seen.size() - 1);
  }
}
