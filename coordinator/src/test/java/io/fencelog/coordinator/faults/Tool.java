package io.fencelog.coordinator.faults;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.function.BooleanSupplier;
import java.util.regex.Pattern;

/** One run of a verb of the command line, whose output goes to a file. Closing it kills it. */
final class Tool implements AutoCloseable {
  private static final int KILLED = 128 + 9;

  private final Process process;
  private final Path log;

  Tool(List<String> command, Path log) throws IOException {
    this.log = log;
    process =
        new ProcessBuilder(command).redirectErrorStream(true).redirectOutput(log.toFile()).start();
  }

  /** Waits for its end, and returns what it printed. */
  String requireSuccess() throws InterruptedException {
    Site.require(
        process.waitFor(Site.PATIENCE.toMillis(), MILLISECONDS) && process.exitValue() == 0,
        "a verb hung or failed, as %s shows:%n%s".formatted(log, output()));
    return output();
  }

  /** Waits until a server is ready or has given up, and says whether it is ready. */
  boolean becomesReady() throws InterruptedException {
    Site.await("the server of " + log, () -> !process.isAlive() || printed(Node.READY) > 0);
    return printed(Node.READY) > 0;
  }

  void stop() throws InterruptedException {
    process.destroy();
    Site.await("the server of " + log + " to stop", () -> !process.isAlive());
  }

  /** Sends KILL as soon as the moment has come. Returns false if the verb succeeded first. */
  boolean killAt(BooleanSupplier moment) throws InterruptedException {
    long end = System.nanoTime() + Site.PATIENCE.toNanos();
    while (!moment.getAsBoolean() && !process.waitFor(2, MILLISECONDS)) {
      Site.require(System.nanoTime() < end, "a verb hung: see " + log);
    }
    close();
    if (process.exitValue() != KILLED) {
      requireSuccess();
    }
    return process.exitValue() == KILLED;
  }

  /** How often it has printed a text. */
  long printed(String text) {
    return Pattern.compile(text, Pattern.LITERAL).matcher(output()).results().count();
  }

  private String output() {
    try {
      return Files.readString(log, ISO_8859_1); // The last character may be incomplete.
    } catch (IOException e) {
      throw new UncheckedIOException(e);
    }
  }

  @Override
  public void close() {
    process.destroyForcibly().onExit().join();
  }
}
