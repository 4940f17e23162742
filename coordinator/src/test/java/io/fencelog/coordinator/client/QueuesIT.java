package io.fencelog.coordinator.client;

import static io.fencelog.coordinator.client.Served.LONG;
import static io.fencelog.coordinator.client.Served.bytes;
import static io.fencelog.coordinator.client.Served.eventually;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MINUTES;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.assertj.core.api.Assertions.catchThrowableOfType;
import static org.junit.jupiter.api.parallel.ExecutionMode.CONCURRENT;

import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.LeaseInfo;
import io.fencelog.avro.TaskCounts;
import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.TaskState;
import io.fencelog.avro.Write;
import io.fencelog.client.BusyException;
import io.fencelog.client.Change;
import io.fencelog.client.Commit;
import io.fencelog.client.Fencelog;
import io.fencelog.client.FinishedException;
import io.fencelog.client.Lease;
import io.fencelog.client.LeaseLostException;
import io.fencelog.client.LeaseState;
import io.fencelog.client.NewTasks;
import io.fencelog.client.Position;
import io.fencelog.client.RefusedException;
import io.fencelog.client.Task;
import io.fencelog.client.TaskQueue;
import io.fencelog.client.VersionConflictException;
import io.fencelog.coordinator.client.Served.Via;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Predicate;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.Timeout;
import org.junit.jupiter.api.parallel.Execution;
import org.junit.jupiter.params.AfterParameterizedClassInvocation;
import org.junit.jupiter.params.BeforeParameterizedClassInvocation;
import org.junit.jupiter.params.Parameter;
import org.junit.jupiter.params.ParameterizedClass;
import org.junit.jupiter.params.provider.EnumSource;

/** Queues, commits, cool-downs, lists and purges through the Java client. */
@Timeout(value = 5, unit = MINUTES)
@ParameterizedClass
@EnumSource(Via.class)
class QueuesIT {
  private static Served served;

  @Parameter Via via;

  private final Fencelog client = served.client;
  private final ExecutorService threads = Executors.newCachedThreadPool();

  @BeforeParameterizedClassInvocation
  static void start(Via via) {
    served = new Served(via);
  }

  @AfterParameterizedClassInvocation
  static void stop() {
    served.close();
  }

  @AfterEach
  void stopThreads() {
    threads.shutdownNow();
  }

  @Test
  void workFinishesPutsBackAndFailsTasksAndStartsTheirChildren() throws Exception {
    TaskQueue queue = client.queue("loop").coolDown(Duration.ofMillis(20), Duration.ofSeconds(1));
    queue.submit(
        NewTasks.of(Map.of("parent", bytes("née"), "flaky", bytes(""), "broken", bytes("")))
            .maxAttempts(3));
    Position start = client.position();

    Future<?> worker =
        work(
            queue.parallel(2),
            task -> {
              switch (task.id()) {
                case "parent" ->
                    task.finish(
                        Commit.of(Change.write("result", task.value()))
                            .submit("loop", Map.of("child", bytes("c"))));
                case "flaky" -> {
                  if (task.read("notes").isEmpty()) {
                    task.write("notes", bytes("half"));
                    throw new IOException("try again");
                  }
                }
                case "broken" ->
                    throw new IllegalStateException("line one\nline two " + "é".repeat(400));
                default -> {}
              }
            });
    eventually().until(() -> queue.counts().equals(new TaskCounts(0L, 0L, 0L, 3L, 1L)));
    worker.cancel(true);

    assertThat(
            queue
                .tasks()
                .map(task -> task.getId() + " " + task.getState() + " " + task.getAttempts()))
        .containsExactly(
            "broken FAILED 3", "child FINISHED 1", "flaky FINISHED 2", "parent FINISHED 1");
    assertThat(queue.tasks(TaskState.FAILED).map(TaskInfo::getReason))
        .singleElement()
        .asString()
        .startsWith("java.lang.IllegalStateException: line one line two éé");
    assertThat(
            client
                .entries("loop/", "result")
                .map(entry -> UTF_8.decode(entry.getValue()).toString()))
        .containsExactly("née");
    try (var events = client.events(start)) {
      // A test that runs beside this one fails a task too.
      assertThat(Served.readUntil(events, about("loop/broken", EventKind.TASK_FAILED)))
          .filteredOn(about("loop/broken", EventKind.RELEASED))
          .extracting(Event::getCoolDownMs)
          .containsExactly(20L, 40L, null);
    }
  }

  @Test
  void aHandlerThatHasLostItsTaskIsInterruptedAndCanNeitherFinishNorSubmit() throws Exception {
    TaskQueue queue = client.queue("lost").ttl(LONG);
    queue.submit(Map.of("1", bytes("v")));
    var first = new CompletableFuture<Task>();
    Future<?> worker =
        work(
            queue.waitUpTo(Duration.ZERO),
            task -> {
              if (first.complete(task)) {
                new CountDownLatch(1).await();
              }
            });
    long stale = first.get().token();
    client.revoke("lost/1", "stuck");
    worker.get();

    Commit late = Commit.of(Change.write("r", bytes("x"))).submit("lost", Map.of("2", bytes("")));
    assertThatThrownBy(() -> client.commit("lost/1", stale, late.thenFinish()))
        .isInstanceOf(LeaseLostException.class);
    assertThat(queue.tasks().map(TaskInfo::getAttempts)).containsExactly(2);
    assertThat(client.entries("lost/")).isEmpty();
    assertThatThrownBy(queue::acquire).isInstanceOf(FinishedException.class);
  }

  @Test
  @Execution(CONCURRENT)
  void aLongTaskDoesNotKeepTheOtherThreadsFromTasksThatComeLater() throws Exception {
    TaskQueue queue = client.queue("beside").parallel(2).waitUpTo(Duration.ZERO);
    queue.submit(NewTasks.of(Map.of("long", bytes(""))).maxAttempts(1));
    var laterOneRan = new CountDownLatch(1);

    queue.work(
        task -> {
          if (task.id().equals("long")) {
            queue.submit(NewTasks.of(Map.of("later", bytes(""))).delay(Duration.ofSeconds(2)));
            assertThat(laterOneRan.await(1, MINUTES)).isTrue();
          }
          laterOneRan.countDown();
        });

    assertThat(queue.counts()).isEqualTo(new TaskCounts(0L, 0L, 0L, 2L, 0L));
  }

  @Test
  void aCoolDownThatTheNamespaceDoesNotAllowGivesWayToTheTtl() throws Exception {
    Duration tooLong = Duration.ofDays(8);
    TaskQueue queue = client.queue("bound").ttl(LONG).coolDown(tooLong, tooLong);
    queue.submit(Map.of("1", bytes("")));

    queue
        .waitUpTo(Duration.ZERO)
        .work(
            task -> {
              throw new IOException("no luck");
            });

    TaskInfo task = queue.tasks(TaskState.DELAYED).findAny().orElseThrow();
    assertThat(task.getReason()).isEqualTo("java.io.IOException: no luck");
    assertThat(task.getDelayMs()).isBetween(1L, LONG.toMillis());
  }

  @Test
  @Execution(CONCURRENT)
  void aTaskThatHangsFailsWithItsMaximumHoldAsTheReason() throws Exception {
    TaskQueue queue = client.queue("hangs").maxHold(Duration.ofSeconds(2)).grace(LONG);
    queue.submit(NewTasks.of(Map.of("1", bytes(""))).maxAttempts(1));

    queue.waitUpTo(Duration.ZERO).work(task -> new CountDownLatch(1).await());

    eventually().until(() -> queue.counts().getFailed() == 1);
    assertThat(queue.tasks().map(TaskInfo::getReason))
        .singleElement()
        .asString()
        .endsWith("reached its maximum hold");
  }

  @Test
  void closingTheClientLetsTheRunningTaskEndAndTakesNoOther() throws Exception {
    client.queue("drain").submit(Map.of("1", bytes("")));
    var running = new CountDownLatch(1);
    var mayEnd = new CountDownLatch(1);
    Fencelog other = served.connect(Map.of());
    Future<?> worker =
        work(
            other.queue("drain").parallel(2),
            task -> {
              running.countDown();
              mayEnd.await();
            });
    running.await();
    var closer = new Thread(other::close);
    closer.start();
    eventually().until(() -> closer.getState() == Thread.State.TIMED_WAITING);
    client.queue("drain").submit(NewTasks.of(Map.of("2", bytes(""))).maxAttempts(1));
    mayEnd.countDown();
    worker.get();
    closer.join();

    assertThat(client.queue("drain").tasks(TaskState.FINISHED).map(TaskInfo::getId)).contains("1");
    assertThat(client.queue("drain").counts().getFailed()).isZero();
  }

  @Test
  void aWaitingWorkerGetsATaskWithItsValueAndACancelledOneCostsNoAttempt() throws Exception {
    TaskQueue queue = client.queue("wait").waitUpTo(LONG);
    for (int i = 0; i < 10; i++) {
      queue.acquireAsync().cancel(false);
    }
    CompletableFuture<Task> waiting = queue.acquireAsync();
    byte[] binary = {0, -1, 10};
    queue.submit(NewTasks.of(Map.of("1", binary)).maxAttempts(1).delay(Duration.ofMillis(300)));

    try (Task task = waiting.get()) {
      assertThat(task.value()).isEqualTo(binary);
      assertThat(task.attempt()).isEqualTo(1);
      assertThatThrownBy(() -> queue.waitUpTo(Duration.ofMillis(200)).acquire())
          .isInstanceOf(BusyException.class)
          .hasMessage("no task of the queue 'wait' is ready");
    }
    assertThat(queue.counts().getFailed()).isEqualTo(1);
    queue.retry("1");
    assertThat(queue.counts().getReady()).isEqualTo(1);
    assertThatThrownBy(() -> queue.retry("2")).hasMessage("there is no task 'wait/2'");
  }

  @Test
  void aRefusedCommitNamesItsChangeAndLeavesTheLeaseHeld() throws Exception {
    Position start = client.position();
    try (Lease both = client.leaseAllOf(List.of("from", "to")).acquire()) {
      Commit move =
          Commit.of()
              .on("from", Change.write("n", bytes("0")))
              .on("to", Change.write("n", bytes("1")).expectedVersion(0));
      assertThat(both.commit(move).versions()).containsExactly(1L, 1L);

      assertThatThrownBy(() -> both.commit(move.thenRelease()))
          .isInstanceOf(VersionConflictException.class)
          .hasMessageContainingAll("changes[1]", "'n' of 'to' is at version 1");
      assertThatThrownBy(() -> both.commit(Commit.of()))
          .hasMessageContaining("the commit is empty");
      assertThat(both.isHeld()).isTrue();

      both.on("from").commit(Commit.of(Change.delete("n")).thenRelease());
      assertThat(both.state()).isEqualTo(LeaseState.RELEASED);
      both.release();
    }
    assertThat(client.inspect("to").holder()).isEmpty();
    try (var writes = client.writes(start)) {
      assertThat(
              Served.readUntil(
                  writes, write -> write.getValue() == null && write.getResource().equals("from")))
          .filteredOn(write -> write.getKey().equals("n"))
          .extracting(Write::getLastInCommit)
          .containsExactly(false, true, true);
    }
  }

  @Test
  void aCoolDownKeepsTheResourceUntilItIsRevoked() throws Exception {
    Lease lease = client.lease("nightly").acquire();
    assertThatThrownBy(() -> lease.releaseWithCoolDown(Duration.ofDays(8), ""))
        .hasMessageContaining("coolDownMs");
    lease.releaseWithCoolDown(LONG, "ran");

    var busy = catchThrowableOfType(BusyException.class, () -> client.lease("nightly").acquire());
    assertThat(busy).hasMessageContaining("cool-down");
    assertThatThrownBy(() -> client.purge("nightly")).isInstanceOf(BusyException.class);
    client.revoke("nightly", "run it now");
    client.lease("nightly").acquire().release();
    assertThat(client.purge("nightly")).isTrue();
    assertThat(client.purge("nightly")).isFalse();
  }

  @Test
  void thousandsOfTasksAreSubmittedListedAndPurgedInPages() throws Exception {
    Map<String, byte[]> tasks = new LinkedHashMap<>();
    IntStream.range(0, 1_200).forEach(i -> tasks.put("t" + i, new byte[i < 3 ? 400_000 : 1]));
    TaskQueue queue = client.queue("many");
    assertThat(queue.submit(tasks).added()).containsExactlyElementsOf(tasks.keySet());
    assertThat(queue.submit(Map.of("t7", bytes(""))).existing()).containsExactly("t7");
    assertThat(queue.tasks(TaskState.READY).map(TaskInfo::getId))
        .containsExactlyElementsOf(tasks.keySet());

    try (Task first = queue.ttl(LONG).acquire()) {
      queue
          .parallel(32)
          .waitUpTo(Duration.ZERO)
          .work(task -> task.finish(Change.write("r", bytes("x"))));
      assertThat(client.leases("many/").map(LeaseInfo::getToken)).containsExactly(first.token());
      assertThat(client.entries("many/")).hasSize(1_199);
      assertThat(client.purgePrefix("many/", Instant.EPOCH)).isZero();
      assertThat(client.purgePrefix("many/")).isEqualTo(1_199);
    }
    assertThat(queue.tasks().map(TaskInfo::getId)).containsExactly("t0");
    assertThat(client.entries("many/")).isEmpty();
  }

  @Test
  void aQueueThatCannotBeWorkedEndsTheLoopWithTheCause() {
    assertThatThrownBy(() -> client.queue("slash/").parallel(3).work(task -> {}))
        .isInstanceOf(RefusedException.class)
        .hasMessageContaining("not end with /");
  }

  private static Predicate<Event> about(String resource, EventKind kind) {
    return event -> event.getKind() == kind && event.getResource().equals(resource);
  }

  private Future<?> work(TaskQueue queue, TaskQueue.Handler handler) {
    return threads.submit(
        () -> {
          queue.work(handler);
          return null;
        });
  }
}
