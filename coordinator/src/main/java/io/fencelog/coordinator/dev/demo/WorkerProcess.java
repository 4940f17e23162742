package io.fencelog.coordinator.dev.demo;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.coordinator.log.OperatorException;
import java.io.BufferedReader;
import java.io.IOException;
import java.nio.file.Path;

/** Runs {@link WorkerA}, and has the operating system freeze and wake it. */
final class WorkerProcess implements AutoCloseable {
  private final Process process;
  private final BufferedReader reports;

  WorkerProcess(String bootstrapServers) throws IOException {
    var builder =
        new ProcessBuilder(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-cp",
            System.getProperty("java.class.path"),
            WorkerA.class.getName(),
            bootstrapServers);
    builder.environment().putIfAbsent("FENCELOG_LOG", "ERROR");
    process = builder.redirectError(ProcessBuilder.Redirect.INHERIT).start();
    reports = process.inputReader(UTF_8);
  }

  long pid() {
    return process.pid();
  }

  String nextReport() throws IOException {
    String line = reports.readLine();
    if (line == null) {
      throw new OperatorException("worker A ended before its part was over");
    }
    return line;
  }

  void freeze() throws IOException, InterruptedException {
    signal("STOP");
  }

  /** Lets it go on with the write that it was about to make. */
  void wake() throws IOException, InterruptedException {
    process.getOutputStream().write('\n');
    process.getOutputStream().flush();
    signal("CONT");
  }

  /**
   * Sends a signal with the shell's built-in kill, since a minimal system may have no kill program.
   */
  private void signal(String name) throws IOException, InterruptedException {
    if (new ProcessBuilder("sh", "-c", "kill -s " + name + " " + pid()).start().waitFor() != 0) {
      throw new OperatorException("cannot send SIG" + name + " to worker A");
    }
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
