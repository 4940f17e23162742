package io.fencelog.cli;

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
 * A second, small process that ends the command when {@code run} cannot, because {@code run} was
 * killed or is frozen.
 *
 * <p>After each renewal, {@code run} writes a line to the watchdog's standard input, with the time
 * at which to kill the command. The time is absolute, so a line that is read late does not extend
 * the deadline. This relies on {@link System#nanoTime} being the same clock for all processes on a
 * machine. The end of the input means that {@code run} has died.
 */
final class Watchdog implements AutoCloseable {
  private static final String PID = "pid ";

  private final Process process;

  private Watchdog(Process process) {
    this.process = process;
  }

  /**
   * Starts a watchdog, which allows the command's processes {@code patience} between TERM and KILL.
   */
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
    // The watchdog gets its own session, so that a signal to the whole process group misses it.
    var builder = new ProcessBuilder(ProcessFamily.inNewSession(command));
    builder
        .environment()
        .keySet()
        .removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
    return new Watchdog(builder.redirectError(ProcessBuilder.Redirect.INHERIT).start());
  }

  /** Waits until the watchdog has started and is reading its input. */
  void awaitReady() throws IOException {
    if (process.getInputStream().read() < 0) {
      throw new IOException("its watchdog did not start");
    }
  }

  /** Sets the {@link System#nanoTime} at which the command is killed. */
  void killAt(long time) {
    tell(String.valueOf(time));
  }

  /**
   * Tells the watchdog the command's process id. Until then, the watchdog can find the command only
   * by its marker variable.
   */
  void adopt(Process command) {
    tell(PID + command.pid());
  }

  private void tell(String line) {
    try {
      process.getOutputStream().write((line + "\n").getBytes(UTF_8));
      process.getOutputStream().flush();
    } catch (IOException ignored) {
      // The watchdog has already acted, or was killed. Either way `run` is evidently running, and
      // ends the command itself.
    }
  }

  /** Stops the watchdog, without touching the command. */
  @Override
  public void close() {
    process.destroyForcibly();
  }

  public static void main(String[] arguments) throws InterruptedException {
    var done = new CompletableFuture<Void>();
    // Keep running after TERM, because a supervisor may send TERM to every process and then KILL to
    // `run` alone.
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

  /** Queues each line of standard input, and then an empty line to mark the end of the input. */
  private static void listen(BlockingQueue<String> lines) {
    try {
      new BufferedReader(new InputStreamReader(System.in, UTF_8)).lines().forEach(lines::add);
    } finally {
      lines.add("");
    }
  }
}
