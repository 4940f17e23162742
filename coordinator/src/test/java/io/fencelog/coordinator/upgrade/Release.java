package io.fencelog.coordinator.upgrade;

import static org.assertj.core.api.Assertions.assertThat;

import io.fencelog.coordinator.testing.Cli;
import io.fencelog.coordinator.testing.Programs;
import io.fencelog.coordinator.testing.Python;
import java.io.File;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;

/** A built source tree of Fencelog, whose server, tools and clients can be run as processes. */
record Release(String name, Path root) {
  private static final String JAVA =
      Path.of(System.getProperty("java.home"), "bin", "java").toString();

  static Release current() {
    return new Release("current", Path.of("..").toAbsolutePath());
  }

  static Release previous() {
    String folder = System.getenv("FENCELOG_PREVIOUS");
    Programs.require(folder != null, "there is no earlier release: run faults/upgrade");
    return new Release("previous", Path.of(folder));
  }

  Cli start(List<String> arguments) {
    var command = new ArrayList<>(List.of("/bin/sh", root + "/coordinator/target/bin/fencelog"));
    command.addAll(arguments);
    var builder = new ProcessBuilder(command);
    builder.environment().put("FENCELOG_JAVA_OPTS", "-Xmx512m -XX:TieredStopAtLevel=1");
    return Cli.start(builder);
  }

  /** Runs a verb that must succeed, and returns what it printed. */
  String run(String... arguments) {
    try (Cli cli = start(List.of(arguments))) {
      Cli.Result result = cli.awaitExit();
      assertThat(result.exit()).as("%s %s: %s", name, List.of(arguments), result).isZero();
      return result.out().strip();
    }
  }

  Cli javaCounter(String address, String namespace, String resource) {
    String path = "target/test-classes" + File.pathSeparator + root + "/coordinator/target/lib/*";
    return Cli.start(
        new ProcessBuilder(
            JAVA,
            "-XX:TieredStopAtLevel=1",
            "-XX:+UseSerialGC",
            "-cp",
            path,
            JavaCounter.class.getName(),
            address,
            namespace,
            resource));
  }

  Cli pythonCounter(String url, String resource) throws IOException, InterruptedException {
    var builder =
        new ProcessBuilder(Python.interpreter(), "src/test/python/counter.py", url, resource);
    builder.environment().put("PYTHONPATH", root + "/clients/python/src");
    return Cli.start(builder);
  }
}
