package io.fencelog.coordinator.upgrade;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.avro.Reply;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.streams.SchemaSource;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.TestService;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.schemas.WireSchema;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.stream.LongStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/**
 * The upgrade of docs/upgrade.md, the way back, and the switch to rule version 2, with real
 * processes of both releases. Java and Python clients of both write all the while, and both command
 * lines write after each step. {@code faults/upgrade} runs it.
 */
class UpgradeDrill {
  private final Release previous = Release.previous();
  private final Release current = Release.current();
  private final Cluster cluster = TestKafka.unusedNamespace();
  private final String kafka = "--bootstrap-server=" + TestKafka.bootstrapServers();
  private final String namespace = "--namespace=" + cluster.namespace();
  @AutoClose private final Instance a = new Instance(List.of(kafka, namespace));
  @AutoClose private final Instance b = new Instance(List.of(kafka, namespace));

  /** By resource: the clients that keep writing, and how many writes were acknowledged. */
  private final Map<String, Cli> counters = new HashMap<>();

  private final Map<String, Long> acknowledged = new HashMap<>();
  private final Map<Release, String> commandLineTokens = new HashMap<>();
  private final Map<String, Reply> firstAnswers = new HashMap<>();
  @AutoClose private WireClient wire;

  @AfterEach
  void stopCounters() {
    counters.values().forEach(Cli::close);
  }

  @Test
  void nothingIsLostOrDoubledOnTheWayUpAndDownAndUpAgain() throws Exception {
    previous.run("init", kafka, namespace);
    wire = new WireClient(cluster);
    a.start(previous);
    b.start(previous);
    startClients();
    String backup = TestKafka.newFolder().toString();
    previous.run("backup", backup, kafka, namespace);
    checkStep("0.1.0", a);

    b.stop();
    b.start(current);
    checkStep("the standby upgraded", b);
    try (Cli early = current.start(List.of("configure", "--rule-version=2", kafka, namespace))) {
      assertThat(early.awaitExit().err()).contains("1 of 2 coordinators lack rule version 2");
    }

    a.stop();
    b.awaitActive();
    a.start(previous);
    b.awaitActive();
    checkStep("failed over to the new release", a);

    b.stop();
    a.awaitActive();
    checkStep("failed over to 0.1.0", a);
    b.start(current);
    assertThat(b.metric("fencelog_state_reloads_total")).as("its digest was behind").isEqualTo(1);
    b.stop();
    b.start(previous);
    checkStep("back on 0.1.0", b);

    b.stop();
    b.start(current);
    a.kill();
    b.awaitActive();
    a.start(current);
    checkStep("both upgraded", a);
    b.stop();
    a.awaitActive();
    b.start(current);
    checkStep("failed over within the new release", b);
    assertThat(a.metric("fencelog_state_reloads_total")).isZero();
    assertThat(b.metric("fencelog_state_reloads_total")).isZero();

    previous.run("audit", kafka, namespace);
    current.run("backup", backup, kafka, namespace);
    previous.run("backup", backup, "--verify");

    assertThat(current.run("configure", "--rule-version=2", kafka, namespace))
        .containsPattern("rule-version +2");
    checkStep("switched to version 2", a);
    a.kill();
    b.awaitActive();
    a.start(current);
    checkStep("failed over at version 2", a);

    stopClients();
    assertEachWriteIsPublishedOnce();
    current.run("audit", kafka, namespace);
    assertBackupContinuesAndRestores(backup);
  }

  @Test
  void releasedClientsWorkOnANamespaceThatBeganAtVersion2() throws Exception {
    current.run("init", kafka, namespace);

    wire = new WireClient(cluster);
    a.start(current);
    b.start(current);
    assertThat(current.run("configure", kafka, namespace)).containsPattern("rule-version +2");
    startClients();
    checkStep("began at version 2", a);
    stopClients();
    assertEachWriteIsPublishedOnce();
    current.run("audit", kafka, namespace);
  }

  private void startClients() throws IOException, InterruptedException {
    for (Release release : List.of(previous, current)) {
      String java = "java/" + release.name();
      String python = "python/" + release.name();
      counters.put(
          java,
          release.javaCounter(TestKafka.bootstrapServers(), cluster.namespace().name(), java));
      counters.put(python, release.pythonCounter((release.equals(previous) ? b : a).url(), python));
      commandLineTokens.put(
          release, release.run("acquire", "cli/" + release.name(), "--ttl=1h", "--url=" + a.url()));
    }
    counters.put("java/http", current.javaCounter(a.url() + "," + b.url(), "", "java/http"));
    counters.values().forEach(counter -> counter.awaitOutput("counting"));
  }

  /** Each command line writes, and every earlier step's request still gets its first answer. */
  private void checkStep(String step, Instance through) {
    commandLineTokens.forEach(
        (release, token) -> {
          String resource = "cli/" + release.name();
          String count = acknowledged.merge(resource, 1L, Long::sum).toString();
          String url = "--url=" + through.url();
          assertThat(
                  release.run(
                      "write", resource, "--key=n", count, "--token=" + token, url, "--timeout=1m"))
              .as(step)
              .isEqualTo(count);
        });
    firstAnswers.forEach(
        (id, first) -> {
          Reply again = ask(id);
          assertThat(again.getPosition())
              .as("%s, after %s", id, step)
              .isEqualTo(first.getPosition());
          assertThat(again.getOutcomes()).isEqualTo(first.getOutcomes());
        });
    firstAnswers.put(step, ask(step));
    counters.forEach(
        (name, counter) ->
            assertThat(counter.process().isAlive())
                .as("%s, after %s: %s", name, step, counter.err())
                .isTrue());
  }

  /** A second run of this request would get a new token. */
  private Reply ask(String requestId) {
    String name = requestId.replace(' ', '-');
    byte[] request = WireClient.framed("transfer retried/" + name + " holder=h ttlMs=3600000");
    return wire.ask(requestId, request);
  }

  private void stopClients() throws IOException {
    for (var counter : counters.entrySet()) {
      counter.getValue().process().getOutputStream().write('\n');
      counter.getValue().process().getOutputStream().flush();
      String count = counter.getValue().awaitOutput("counted to (\\d+)").group(1);
      acknowledged.put(counter.getKey(), Long.valueOf(count));
    }
    System.out.println("Acknowledged writes: " + acknowledged);
  }

  private void assertEachWriteIsPublishedOnce() {
    List<Write> writes = wire.committed(cluster.namespace().writes(), WireSchema.WRITE);
    acknowledged.forEach(
        (resource, count) ->
            assertThat(writes)
                .filteredOn(write -> write.getResource().equals(resource))
                .extracting(write -> Long.valueOf(UTF_8.decode(write.getValue()).toString()))
                .as(resource)
                .isEqualTo(LongStream.rangeClosed(1, count).boxed().toList()));
  }

  private void assertBackupContinuesAndRestores(String backup) {
    current.run("backup", backup, kafka, namespace);
    Cluster restored = TestKafka.unusedNamespace();
    current.run(
        "restore",
        backup,
        kafka,
        "--from-namespace=" + cluster.namespace(),
        "--namespace=" + restored.namespace());
    try (var service = TestService.start(restored, SchemaSource.NONE);
        var fencelog = service.connect()) {
      acknowledged.forEach(
          (resource, count) ->
              assertThat(fencelog.read(resource, "n").orElseThrow().version()).isEqualTo(count));
    }
  }
}
