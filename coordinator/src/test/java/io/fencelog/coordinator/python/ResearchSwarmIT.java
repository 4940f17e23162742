package io.fencelog.coordinator.python;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.stream.Collectors.toMap;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.TaskState;
import io.fencelog.avro.Write;
import io.fencelog.client.Fencelog;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.Python;
import io.fencelog.coordinator.testing.TestKafka;
import io.fencelog.coordinator.testing.TestService;
import io.fencelog.coordinator.testing.WireClient;
import io.fencelog.coordinator.tools.audit.Audit;
import io.fencelog.examples.ResearchWorker;
import io.fencelog.schemas.WireSchema;
import java.time.Duration;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

/** Runs the research example as it is shipped, and kills and freezes its workers. */
class ResearchSwarmIT {
  private static final Duration LONG = Duration.ofMinutes(3);

  @AutoClose private final TestService service = TestService.start();
  @AutoClose private final Fencelog fencelog = service.connect();
  private final List<Cli> processes = new ArrayList<>();

  @AfterEach
  void stopProcesses() {
    processes.forEach(Cli::close);
  }

  @Test
  void eachTaskEndsWithOneResultOrItsReasonAndAPurgeLeavesNothing() throws Exception {
    Programs.require("sh");
    List<Cli> killed = List.of(python("research_worker.py"), java());
    List<Cli> frozen = List.of(python("research_worker.py"), java());
    Cli orchestrator = python("research.py");
    // Each is stopped at its first task, so none works off the queue while another is starting.
    Stream.concat(
            killed.stream().map(worker -> onceFrozen(worker).thenRun(worker::kill)),
            frozen.stream().map(this::onceFrozen))
        .toList()
        .forEach(CompletableFuture::join);
    List<Cli> fresh = List.of(python("research_worker.py"), java());
    for (Cli worker : frozen) {
      await().atMost(LONG).until(() -> !holdsATask(worker));
      signal("CONT", worker);
    }

    assertThat(orchestrator.process().waitFor(5, TimeUnit.MINUTES)).isTrue();
    assertThat(orchestrator.out())
        .as(orchestrator.err())
        .endsWith("3240 finished, with 3240 results; 30 failed\n");
    Stream.concat(frozen.stream(), fresh.stream())
        .forEach(worker -> assertThat(worker.process().isAlive()).as(worker.err()).isTrue());
    checkTheTasks();

    assertThat(fencelog.purgePrefix("research/")).isEqualTo(3_270);
    Stream.concat(frozen.stream(), fresh.stream()).forEach(Cli::terminate);
    // The genesis, progress, schemas and versions stay, with the retry memory and the digest.
    await()
        .atMost(LONG)
        .untilAsserted(
            () -> assertThat(tablesInUse()).isSubsetOf('G', 'P', 'B', 'V', 'M', 'T', '!'));
    assertThat(Audit.run(service.cluster()).passed()).isTrue();
  }

  private void checkTheTasks() {
    List<TaskInfo> failed = fencelog.queue("research").tasks(TaskState.FAILED).toList();
    assertThat(failed)
        .hasSize(30)
        .allMatch(task -> Integer.parseInt(task.getId()) % 100 == 0 && task.getAttempts() == 5)
        .allMatch(
            task ->
                task.getCause() == Cause.EXPIRED || task.getReason().contains("no source answers"));
    List<String> finished =
        fencelog
            .queue("research")
            .tasks()
            .filter(task -> task.getState() == TaskState.FINISHED)
            .map(task -> "research/" + task.getId())
            .toList();

    String topic = service.cluster().namespace().writes();
    try (var wire = new WireClient(service.cluster())) {
      await()
          .atMost(LONG)
          .until(() -> wire.committed(topic, WireSchema.WRITE).size() >= finished.size());
      // Collecting fails if a task has two results.
      Map<String, Long> resultAt =
          wire.committed(topic, WireSchema.WRITE).stream()
              .collect(toMap(Write::getResource, Write::getPosition));
      assertThat(resultAt.keySet()).isEqualTo(Set.copyOf(finished));

      List<Event> events = wire.committed(service.cluster().namespace().events(), WireSchema.EVENT);
      assertThat(events)
          .filteredOn(
              event ->
                  event.getKind() == EventKind.TASK_SUBMITTED
                      && event.getResource().endsWith("-check"))
          .hasSize(270)
          .allSatisfy(
              child ->
                  assertThat(resultAt)
                      .containsEntry(
                          child.getResource().replace("-check", ""), child.getPosition()));
      assertThat(
              events.stream()
                  .filter(event -> event.getKind() == EventKind.EXPIRED)
                  .map(Event::getHolder)
                  .distinct())
          .hasSizeGreaterThanOrEqualTo(4);
    }
  }

  private Set<Character> tablesInUse() {
    Cluster cluster = service.cluster();
    Set<String> keys = new HashSet<>();
    try (var admin = cluster.admin();
        var reader = new TopicReader(cluster, cluster.changelog())) {
      reader.range(reader.start(), cluster.endOffset(admin, cluster.changelog()));
      for (var record = reader.next(); record != null; record = reader.next()) {
        String key = new String(record.key(), UTF_8);
        var unused = record.value() == null ? keys.remove(key) : keys.add(key);
      }
    }
    assertThat(keys).contains("G");
    return keys.stream().map(key -> key.charAt(0)).collect(Collectors.toSet());
  }

  private CompletableFuture<Void> onceFrozen(Cli worker) {
    return CompletableFuture.runAsync(
        () -> freezeWithATask(worker), task -> new Thread(task).start());
  }

  /** A worker that was frozen between two tasks is thawed, and frozen again. */
  private void freezeWithATask(Cli worker) {
    await()
        .atMost(LONG)
        .until(
            () -> {
              if (!holdsATask(worker)) {
                return false;
              }
              signal("STOP", worker);
              Thread.sleep(200); // For the commits that it had sent.
              boolean holds = holdsATask(worker);
              if (!holds) {
                signal("CONT", worker);
              }
              return holds;
            });
  }

  private boolean holdsATask(Cli worker) {
    String label = worker.process().pid() + "@";
    return fencelog.leases("research/").anyMatch(lease -> lease.getHolder().startsWith(label));
  }

  private static void signal(String name, Cli worker) {
    var kill = new ProcessBuilder("sh", "-c", "kill -" + name + " " + worker.process().pid());
    try (Cli shell = Cli.start(kill)) {
      assertThat(shell.awaitExit().exit()).isZero();
    }
  }

  private Cli python(String script) throws Exception {
    var builder = new ProcessBuilder(Python.interpreter(), "../examples/python/" + script);
    builder.environment().put("FENCELOG_URL", service.url());
    return started(Cli.start(builder));
  }

  private Cli java() {
    return started(
        Cli.start(
            ResearchWorker.class,
            TestKafka.bootstrapServers(),
            service.cluster().namespace().name()));
  }

  private Cli started(Cli process) {
    processes.add(process);
    return process;
  }
}
