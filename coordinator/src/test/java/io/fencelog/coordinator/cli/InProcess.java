package io.fencelog.coordinator.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.cli.RootCommand;
import io.fencelog.coordinator.testing.Cli;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.PrintStream;
import java.util.Map;

/**
 * Runs {@code fencelog} in the test's own JVM, which saves starting one. It is not for {@code run}
 * and {@code work}, which take over the process's signals, or for a server that starts.
 */
public final class InProcess {
  private InProcess() {}

  /** Runs a verb to its end, with no input. */
  public static Cli.Result run(String... arguments) {
    return run(new byte[0], new ByteArrayOutputStream(), arguments);
  }

  /** Runs a verb whose standard output also stays in {@code out}, byte for byte. */
  public static synchronized Cli.Result run(
      byte[] input, ByteArrayOutputStream out, String... arguments) {
    InputStream ownIn = System.in;
    PrintStream ownOut = System.out;
    PrintStream ownErr = System.err;
    var err = new ByteArrayOutputStream();
    try {
      System.setIn(new ByteArrayInputStream(input));
      System.setOut(capture(out, ownOut));
      System.setErr(capture(err, ownErr));
      int exit = RootCommand.execute(Main.commandLine(Map.of(), arguments), arguments);
      return new Cli.Result(exit, out.toString(UTF_8), err.toString(UTF_8));
    } finally {
      System.setIn(ownIn);
      System.setOut(ownOut);
      System.setErr(ownErr);
    }
  }

  /** Keeps what this thread and those that it starts print, but not what a broker here logs. */
  @SuppressWarnings(
      "ThreadLocalUsage") // Threads that outlive one call must not print into the next.
  private static PrintStream capture(OutputStream kept, OutputStream others) {
    var target =
        new InheritableThreadLocal<OutputStream>() {
          @Override
          protected OutputStream initialValue() {
            return others;
          }
        };
    target.set(kept);
    var stream =
        new OutputStream() {
          @Override
          public void write(int oneByte) throws IOException {
            target.get().write(oneByte);
          }

          @Override
          public void write(byte[] bytes, int offset, int length) throws IOException {
            target.get().write(bytes, offset, length);
          }
        };
    return new PrintStream(stream, true, UTF_8);
  }
}
