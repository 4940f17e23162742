package io.fencelog.coordinator.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.awaitility.Awaitility.await;

import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.TaskState;
import io.fencelog.client.Fencelog;
import io.fencelog.client.TaskQueue;
import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.TestService;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Random;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

/** {@code fencelog work} and {@code run --queue} with real processes. */
class WorkIT {
  @AutoClose static final TestService SERVICE = TestService.start();
  @AutoClose static final Fencelog CLIENT = SERVICE.connect();

  @AutoClose private final Shell shell;
  private final Path folder;

  WorkIT(@TempDir Path folder) throws IOException {
    Programs.require("setsid");
    Programs.require("flock");
    this.folder = folder;
    shell = new Shell(folder, SERVICE.url());
  }

  @Test
  void eachWayThatACommandEndsSettlesItsTask() {
    byte[] large = new byte[400_000];
    new Random(1).nextBytes(large);
    CLIENT.queue("ends").submit(Map.of("copy", large, "second", large));
    submit("ends", "fails", "large", "endless", "itself");
    shell.with(
        "COMMAND",
        """
        case $FENCELOG_TASK in
          copy) cat ;;
          second) test "$FENCELOG_ATTEMPT" = 2 && echo "$FENCELOG_RESOURCE" ;;
          fails) seq 1000 >&2; echo 'no luck' >&2; exit 3 ;;
          large) head -c 600000 /dev/zero ;;
          endless) yes ;;
          itself) echo child | fencelog commit --write result=own --submit ends --then finish
            sleep 2; touch survived; exit 1 ;;
        esac
        """);

    shell.output(
        "fencelog work ends --parallel 2 --wait 0 --cool-down 0 --ttl 5s -- sh -c \"$COMMAND\"");

    assertThat(CLIENT.read("ends/copy", "result").orElseThrow().value()).isEqualTo(large);
    assertThat(List.of(result("ends/second"), result("ends/itself"), result("ends/child")))
        .containsExactly("ends/second\n", "own", "");
    assertThat(folder.resolve("survived")).exists();
    assertThat(
            CLIENT.queue("ends").tasks(TaskState.FAILED).map(t -> t.getId() + " " + t.getReason()))
        .satisfiesExactlyInAnyOrder(
            each -> assertThat(each).startsWith("fails exit 3: ").endsWith("999 1000 no luck"),
            each -> assertThat(each).startsWith("large the output is too large").contains("524288"),
            each -> assertThat(each).startsWith("endless the output is too large"));
  }

  @Test
  void aLossEndsTheCommandAndASignalLetsTheNextOneEnd() throws IOException {
    TaskQueue queue = submit("stops", "lost", "last", "left");
    Cli work =
        start(
            "stops",
            """
            exec 9>lock; flock -n 9 || exit
            touch "$FENCELOG_TASK"
            until test -e go; do sleep 0.1; done
            echo done
            """);
    awaitFile("lost");

    CLIENT.revoke("stops/lost", "a test");
    awaitFile("last");
    shell.output("kill -INT -- -" + work.process().pid());
    await().atMost(Duration.ofMinutes(1)).until(() -> work.err().contains("taking no more"));
    Files.createFile(folder.resolve("go"));

    assertThat(work.awaitExit().exit()).isZero();
    assertThat(work.err()).containsPattern("attempt 1 at 'stops/lost' failed: .* was revoked");
    assertThat(result("stops/last")).isEqualTo("done\n");
    assertThat(queue.tasks(TaskState.READY).map(TaskInfo::getId)).containsExactly("left", "lost");
  }

  @Test
  void whenItIsKilledTheWatchdogOfAnEarlierTaskEndsTheCommand() {
    submit("killed", "quick", "slow");
    Cli work =
        start(
            "killed",
            "test $FENCELOG_TASK = quick && exit; exec 9>lock; flock 9; touch slow; sleep 300");
    awaitFile("slow");

    work.kill();

    assertThat(shell.output("flock -w 60 lock echo ended")).isEqualTo("ended\n");
  }

  @Test
  void aCoolDownThatTheNamespaceDoesNotAllowGivesWayToTheTtl() {
    TaskQueue queue = submit("bound", "a");

    shell.output("fencelog work bound --wait 0 --ttl 1h --cool-down 8d -- false");

    assertThat(queue.tasks().map(task -> task.getState() + " " + task.getReason()))
        .containsExactly("DELAYED exit 1");
  }

  @Test
  void runTakesOneTaskAndItsExitCodeSettlesIt() {
    TaskQueue queue = submit("one", "a", "b");

    String out =
        shell.output(
            """
            fencelog run --queue one -- cat
            fencelog run --queue one --cool-down 1h -- sh -c 'exit 4' || echo " exit $?"
            """);

    assertThat(out).isEqualTo("a exit 4\n");
    assertThat(queue.tasks().map(task -> task.getState() + " " + task.getReason()))
        .containsExactly("FINISHED null", "DELAYED exit 4");
  }

  /** Starts a worker that leads its process group, as one on a terminal does. */
  private Cli start(String queue, String command) {
    return shell
        .with("COMMAND", command)
        .start(
            "exec setsid env --default-signal fencelog work " + queue + " -- sh -c \"$COMMAND\"");
  }

  private void awaitFile(String name) {
    await().atMost(Duration.ofMinutes(1)).until(() -> Files.exists(folder.resolve(name)));
  }

  /** Submits tasks in order, each with its id as its value. */
  private static TaskQueue submit(String name, String... ids) {
    TaskQueue queue = CLIENT.queue(name);
    for (String id : ids) {
      queue.submit(Map.of(id, id.getBytes(UTF_8)));
    }
    return queue;
  }

  private static String result(String resource) {
    return new String(CLIENT.read(resource, "result").orElseThrow().value(), UTF_8);
  }
}
