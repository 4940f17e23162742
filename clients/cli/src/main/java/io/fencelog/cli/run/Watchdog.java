package io.fencelog.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.cli.process.ProcessFamily;
import io.fencelog.client.internal.Threads;
import io.fencelog.client.internal.lease.LeaseClock;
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
 * machine. A suspend that follows the line brings the time forward. The end of the input means that
 * {@code run} has died.
 *
 * <p>It guards one command after another, so that {@code work} need not start a JVM for each task.
 * Once it has had to end a command, it exits.
 */
final class Watchdog implements AutoCloseable {
  private static final String PID = "pid ";
  private static final String STAND_DOWN = "done";

  private final Process process;

  private Watchdog(Process process) {
    this.process = process;
  }

  static Watchdog start() throws IOException {
    List<String> command =
        List.of(
            Path.of(System.getProperty("java.home"), "bin", "java").toString(),
            "-Xmx32m",
            "-XX:+UseSerialGC",
            "-XX:TieredStopAtLevel=1",
            "-XX:-UsePerfData",
            "-cp",
            System.getProperty("java.class.path"),
            Watchdog.class.getName());
    // The watchdog gets its own session, so that a signal to the whole process group misses it.
    var builder = new ProcessBuilder(ProcessFamily.inNewSession(command));
    builder
        .environment()
        .keySet()
        .removeAll(List.of("JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"));
    synchronized (ProcessFamily.STARTING) {
      return new Watchdog(builder.redirectError(ProcessBuilder.Redirect.INHERIT).start());
    }
  }

  /** Waits until the watchdog is ready for a command. Returns false if it has exited instead. */
  boolean awaitReady() throws IOException {
    return process.getInputStream().read() >= 0;
  }

  /** Names the next command's marker variable, and its time between TERM and KILL. */
  void guard(String mark, Duration patience) {
    tell(mark);
    tell(String.valueOf(patience.toNanos()));
  }

  /** Says that all of the command's processes have gone. */
  void standDown() {
    tell(STAND_DOWN);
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
      serve();
    } finally {
      done.complete(null);
    }
  }

  private static void serve() throws InterruptedException {
    BlockingQueue<String> lines = new LinkedBlockingQueue<>();
    Threads.named("fencelog-watchdog").newThread(() -> listen(lines)).start();
    while (true) {
      System.out.println();
      String mark = lines.take();
      String patience = mark.isEmpty() ? "" : lines.take();
      if (patience.isEmpty()
          || !watch(lines, new ProcessFamily(mark), Long.parseLong(patience), LeaseClock.SYSTEM)) {
        return;
      }
    }
  }

  /** Returns true if it was told to stand down, and false if it had to end the command. */
  static boolean watch(
      BlockingQueue<String> lines, ProcessFamily family, long patienceNanos, LeaseClock clock)
      throws InterruptedException {
    long killAt = clock.nanos() + patienceNanos;
    String line = lines.take();
    while (line != null && !line.isEmpty()) {
      if (line.equals(STAND_DOWN)) {
        return true;
      } else if (line.startsWith(PID)) {
        ProcessHandle.of(Long.parseLong(line.substring(PID.length()))).ifPresent(family::adopt);
      } else {
        killAt = Long.parseLong(line) + clock.asleep();
      }
      do {
        line = lines.poll(Math.min(killAt - clock.nanos(), LeaseClock.WAKE_INTERVAL), NANOSECONDS);
      } while (line == null && killAt - clock.nanos() > 0);
    }
    if (line != null && family.terminate()) {
      long start = clock.nanos();
      long allowed = Math.min(patienceNanos, killAt - start);
      while (clock.nanos() - start < allowed && !family.members().isEmpty()) {
        Thread.sleep(ProcessFamily.POLL_MS);
      }
    }
    family.kill();
    return false;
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
