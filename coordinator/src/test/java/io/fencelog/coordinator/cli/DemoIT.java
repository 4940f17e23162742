package io.fencelog.coordinator.cli;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.testing.Cli;
import java.nio.file.Files;
import java.nio.file.Path;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;

class DemoIT {
  @Test
  void theLauncherTellsTheStoryFromAnyFolderAndLeavesNothingBehind(@TempDir Path folder)
      throws Exception {
    Path launcher = Path.of("../fencelog").toRealPath();
    Path bin = Files.createDirectory(folder.resolve("my bin"));
    Path scratch = Files.createDirectory(folder.resolve("scratch"));
    Path link = Files.createSymbolicLink(bin.resolve("fl"), bin.toRealPath().relativize(launcher));
    var builder = new ProcessBuilder(link.toString(), "demo").directory(scratch.toFile());
    builder.environment().put("JAVA_HOME", System.getProperty("java.home"));
    builder.environment().put("FENCELOG_JAVA_OPTS", "-Djava.io.tmpdir=" + scratch);

    try (Cli demo = Cli.start(builder)) {
      Cli.Result result = demo.awaitExit();
      assertThat(result.exit()).as("%s", result).isZero();
      assertThat(result.err()).doesNotContain("WARN", "ERROR");
      assertThat(result.out())
          .containsSubsequence(
              "acquires",
              "version 1",
              "SIGSTOP",
              "at risk",
              "expired",
              "higher than",
              "version 2",
              "STALE_TOKEN",
              "has seen version 1: \"A's plan\"",
              "has seen version 2: \"B's plan\"",
              "audit");
    }
    assertThat(scratch).isEmptyDirectory();
    Files.delete(link);
  }

  @Test
  void stoppedHalfWayItLeavesNoFrozenWorker() {
    try (Cli demo = Cli.start("demo")) {
      long worker = Long.parseLong(demo.awaitOutput("SIGSTOP to process ([0-9]+)\\)").group(1));
      assertThat(demo.terminate().err()).doesNotContain("ERROR", "\tat ");
      assertThat(ProcessHandle.of(worker)).isEmpty();
    }
  }
}
