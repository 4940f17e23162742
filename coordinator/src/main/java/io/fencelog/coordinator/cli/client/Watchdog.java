package io.fencelog.coordinator.cli.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.client.internal.Threads;
import java.io.BufferedReader;
import java.io.IOException;
import java.io.InputStreamReader;
import java.nio.file.Path;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.LinkedBlockingQueue;

/**
 * A second, small process that ends the command when {@code run} cannot, because it was killed or
 * is frozen.
 *
 * <p>{@code run} writes it a line after each renewal, with the time at which to kill the command.
 * The time is absolute, so that a line which is read late grants nothing extra; {@link
 * System#nanoTime} is one clock for all the processes of a machine. The end of the input means that
 * {@code run} has died.
 */
final class Watchdog implements AutoCloseable {
  private static final String PID = "pid ";

  private final Process process;

  private Watchdog(Process process) {
    this.process = process;
  }

  /** Starts one, which allows the family {@code patience} between TERM and KILL. */
  static Watchdog start(String mark, Duration patience) throws IOException {
    List<String> command =
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xmx32m",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-cp",
            System.getProperty("java.class.path"),
            Watchdog.class.getName(),
            mark,
            String.valueOf(patience.toNanos()));
    // In a session of its own, it is spared a signal to the whole process group.
    var builder = new ProcessBuilder(ProcessFamily.inNewSession(command));
    builder
        .environment()
        .keySet()
        .removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
    return new Watchdog(builder.redirectError(ProcessBuilder.Redirect.INHERIT).start());
  }

  /** Waits until it is on guard. */
  void awaitReady() throws IOException {
    if (process.getInputStream().read() < 0) {
      throw new IOException("its watchdog did not start");
    }
  }

  /** Sets the {@link System#nanoTime} at which the command is killed. */
  void killAt(long time) {
    tell(String.valueOf(time));
  }

  /** Names the command, which until then is known only by its mark. */
  void adopt(Process command) {
    tell(PID + command.pid());
  }

  private void tell(String line) {
    try {
      process.getOutputStream().write((line + "\n").getBytes(UTF_8));
      process.getOutputStream().flush();
    } catch (IOException ignored) {
      // It has acted already, or was killed. Either way `run` is awake, and does the job itself.
    }
  }

  /** Dismisses it. */
  @Override
  public void close() {
    process.destroyForcibly();
  }

  public static void main(String[] arguments) throws InterruptedException {
    var done = new CompletableFuture<Void>();
    // A supervisor may send TERM to every process, and KILL to `run` alone.
    Runtime.getRuntime().addShutdownHook(new Thread(done::join));
    try {
      guard(new ProcessFamily(arguments[0]), Long.parseLong(arguments[1]));
    } finally {
      done.complete(null);
    }
  }

  private static void guard(ProcessFamily family, long patienceNanos) throws InterruptedException {
    BlockingQueue<String> lines = new LinkedBlockingQueue<>();
    Threads.named("fencelog-watchdog").newThread(() -> listen(lines)).start();
    System.out.println();
    long killAt = System.nanoTime() + patienceNanos;
    String line = lines.take();
    while (line != null && !line.isEmpty()) {
      if (line.startsWith(PID)) {
        ProcessHandle.of(Long.parseLong(line.substring(PID.length()))).ifPresent(family::adopt);
      } else {
        killAt = Long.parseLong(line);
      }
      line = lines.poll(killAt - System.nanoTime(), NANOSECONDS);
    }
    if (line != null && family.terminate()) {
      long start = System.nanoTime();
      long allowed = Math.min(patienceNanos, killAt - start);
      while (System.nanoTime() - start < allowed && !family.members().isEmpty()) {
        Thread.sleep(ProcessFamily.POLL_MS);
      }
    }
    family.kill();
  }

  /** Passes on each line, and then an empty one. */
  private static void listen(BlockingQueue<String> lines) {
    try {
      new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines().forEach(lines::add);
    } finally {
      lines.add("");
    }
  }
}
