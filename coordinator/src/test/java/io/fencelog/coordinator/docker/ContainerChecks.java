package io.fencelog.coordinator.docker;

import static io.fencelog.coordinator.docker.Deployment.succeed;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.time.Duration.ofMinutes;
import static java.time.Duration.ofSeconds;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import com.fasterxml.jackson.databind.ObjectMapper;
import com.github.dockerjava.api.DockerClient;
import io.fencelog.avro.Write;
import io.fencelog.client.Fencelog;
import io.fencelog.client.Lease;
import io.fencelog.coordinator.service.Service;
import java.net.http.HttpResponse;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.testcontainers.containers.Container.ExecResult;
import org.testcontainers.containers.GenericContainer;

/**
 * The image, in a real engine. Neither surefire nor failsafe picks this name up by itself: see
 * .ci/check.d/docker.
 */
class ContainerChecks {
  @TempDir static Path folder;
  @AutoClose private static Deployment deployment;
  private static DockerClient docker;

  @BeforeAll
  static void start() throws Exception {
    deployment = new Deployment();
    deployment.start(folder);
    docker = deployment.broker.getDockerClient();
  }

  @Test
  void javaIsTheFirstProcessAndIsNotRoot() throws Exception {
    assertThat(succeed(deployment.plain, "cat", "/proc/1/status"))
        .containsPattern("Name:\\s+java\n")
        .containsPattern("Uid:(\\s+10001){4}\n");
  }

  @Test
  void aWorkerWhoseLeaseRanOutCannotWrite() throws Exception {
    long stale = acquire(5_000, 0);
    long live = acquire(600_000, 120_000);
    assertThat(live).isGreaterThan(stale);
    assertThat(write(live, "new").statusCode()).isEqualTo(200);

    HttpResponse<String> refused = write(stale, "old");
    assertThat(refused.statusCode()).isEqualTo(409);
    assertThat(refused.body()).contains("STALE_TOKEN");
    try (Fencelog fencelog = connect()) {
      assertThat(fencelog.read("board", "").orElseThrow().text()).isEqualTo("new");
    }
    assertThat(succeed(deployment.plain, "cat", "/config/keys.json"))
        .contains(Deployment.PRINCIPAL);
  }

  private static long acquire(int ttlMs, int waitMs) throws Exception {
    HttpResponse<String> granted =
        deployment.post(
            "acquire", Map.of("resource", "board", "ttlMs", ttlMs, "graceMs", 0, "waitMs", waitMs));
    assertThat(granted.statusCode()).as(granted.body()).isEqualTo(200);
    return new ObjectMapper().readTree(granted.body()).required("token").asLong();
  }

  private static HttpResponse<String> write(long token, String value) throws Exception {
    return deployment.post("write", Map.of("resource", "board", "token", token, "value", value));
  }

  @Test
  void theHealthCheckFailsWhileKafkaIsOutOfReach() throws Exception {
    docker.pauseContainerCmd(deployment.broker.getContainerId()).exec();
    try {
      for (var coordinator : List.of(deployment.plain, deployment.secure)) {
        ExecResult check =
            await()
                .atMost(ofMinutes(1))
                .until(() -> healthCheck(coordinator), result -> result.getExitCode() != 0);
        assertThat(check.getExitCode()).isEqualTo(1);
        assertThat(check.getStdout()).contains("commands are not being decided");
      }
    } finally {
      docker.unpauseContainerCmd(deployment.broker.getContainerId()).exec();
    }
    awaitReady(deployment.plain);
    awaitReady(deployment.secure);
  }

  @Test
  void aLeaseAndItsWritesOutliveAPausedAKilledAndAStoppedCoordinator() throws Exception {
    try (Fencelog fencelog = connect();
        var published = fencelog.writes(fencelog.position());
        Lease lease = fencelog.lease("counter").ttl(ofMinutes(2)).acquire()) {
      var versions = new ArrayList<Long>();

      GenericContainer<?> paused = deployment.awaitActive();
      writeAround(lease, versions, () -> docker.pauseContainerCmd(paused.getContainerId()).exec());
      writeAround(
          lease, versions, () -> docker.unpauseContainerCmd(paused.getContainerId()).exec());

      GenericContainer<?> killed = deployment.awaitActive();
      writeAround(lease, versions, () -> docker.killContainerCmd(killed.getContainerId()).exec());
      restart(killed);

      GenericContainer<?> stopped = deployment.awaitActive();
      writeAround(
          lease,
          versions,
          () -> docker.stopContainerCmd(stopped.getContainerId()).withTimeout(45).exec());
      // TERM reached Java, and Docker did not have to follow it with KILL.
      assertThat(stopped.getCurrentContainerInfo().getState().getExitCodeLong()).isEqualTo(143);
      restart(stopped);

      assertThat(lease.isHeld()).isTrue();
      assertThat(fencelog.inspect("counter").token()).isEqualTo(lease.token());
      // A last write marks the end, so that a double of any before it would show.
      versions.add(lease.write("n", new byte[0]));
      long count = versions.size();
      assertThat(versions)
          .containsExactlyInAnyOrderElementsOf(LongStream.rangeClosed(1, count).boxed().toList());
      var seen = new ArrayList<Long>();
      await()
          .atMost(ofMinutes(2))
          .until(
              () -> {
                published.poll(ofSeconds(1)).stream().map(Write::getVersion).forEach(seen::add);
                return seen.contains(count);
              });
      assertThat(seen).isSorted().containsExactlyInAnyOrderElementsOf(versions);
    }
    assertThat(deployment.audit()).contains("The audit passed.");
  }

  /** Has writes in flight as the fault strikes, and needs answers to more that follow it. */
  private static void writeAround(Lease lease, List<Long> versions, Runnable fault) {
    var writes = new ArrayList<CompletableFuture<Long>>();
    for (int i = 0; i < 100; i++) {
      if (i == 50) {
        writes.get(0).join();
        fault.run();
      }
      writes.add(lease.writeAsync("n", Integer.toString(i).getBytes(UTF_8)));
    }
    writes.forEach(write -> versions.add(write.join()));
  }

  private static void restart(GenericContainer<?> coordinator) {
    docker.startContainerCmd(coordinator.getContainerId()).exec();
    awaitReady(coordinator);
  }

  private static void awaitReady(GenericContainer<?> coordinator) {
    await()
        .atMost(ofMinutes(2))
        .pollInterval(ofSeconds(1))
        .until(() -> healthCheck(coordinator).getExitCode() == 0);
  }

  /** Runs the image's own check now, where Docker would wait for three to fail. */
  private static ExecResult healthCheck(GenericContainer<?> coordinator) throws Exception {
    List<String> test = coordinator.getContainerInfo().getConfig().getHealthcheck().getTest();
    return coordinator.execInContainer(test.stream().skip(1).toArray(String[]::new));
  }

  private static Fencelog connect() {
    Map<String, Object> properties = Service.clientProperties(deployment.cluster);
    properties.put("fencelog.connect.timeout.ms", 120_000);
    properties.put("fencelog.timeout.ms", 120_000);
    return Fencelog.connect(properties);
  }
}
