package io.fencelog.cli.run;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.client.internal.Threads;
import io.fencelog.schemas.Protocol;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.time.Duration;
import java.util.Arrays;
import java.util.concurrent.CountDownLatch;
import org.jspecify.annotations.Nullable;

/**
 * The standard streams of a task's command. Each has a thread, so that the command may read and
 * write in any order without filling a pipe.
 */
final class TaskPipes {
  /** As much of standard error as fits in a reason, beside the exit code. */
  private static final int TAIL_BYTES = 480;

  /** Once the command has gone, only a process that escaped from it can keep a pipe open. */
  private static final Duration PATIENCE = Duration.ofSeconds(5);

  private final CountDownLatch open = new CountDownLatch(2);
  private volatile byte @Nullable [] output;
  private volatile byte[] tail = new byte[0];

  private interface Pump {
    void run() throws IOException;
  }

  /** Writes the value to a command, which need not read it. */
  static void feed(Process child, byte[] value) {
    start(
        () -> {
          try (OutputStream in = child.getOutputStream()) {
            in.write(value);
          }
        });
  }

  /** Feeds the command, keeps its output, and passes its errors on. */
  void attach(Process child, byte[] value) {
    feed(child, value);
    start(() -> keepOutput(child));
    start(() -> passErrorsOn(child));
  }

  /** Waits for the last of what the command wrote. Call it once the command has gone. */
  void drain() throws InterruptedException {
    var unused = open.await(PATIENCE.toNanos(), NANOSECONDS);
  }

  /** All of standard output or, if that is too large, its start. Null if its end has not come. */
  byte @Nullable [] output() {
    return output;
  }

  /** Whether standard output was more than any commit can hold. */
  boolean overflowed() {
    byte[] kept = output;
    return kept != null && kept.length > Protocol.MAX_PAYLOAD_BYTES;
  }

  /** The end of standard error, without a character that the cut has split. */
  String lastErrors() {
    return new String(tail, UTF_8).replace("\uFFFD", "").strip();
  }

  /** Closing the pipe ends a command that would write for ever. */
  private void keepOutput(Process child) throws IOException {
    try (InputStream out = child.getInputStream()) {
      output = out.readNBytes(Protocol.MAX_PAYLOAD_BYTES + 1);
    } finally {
      open.countDown();
    }
  }

  private void passErrorsOn(Process child) throws IOException {
    try (InputStream errors = child.getErrorStream()) {
      byte[] buffer = new byte[8192];
      for (int count = errors.read(buffer); count >= 0; count = errors.read(buffer)) {
        System.err.write(buffer, 0, count);
        byte[] earlier = tail;
        byte[] both = Arrays.copyOf(earlier, earlier.length + count);
        System.arraycopy(buffer, 0, both, earlier.length, count);
        tail = Arrays.copyOfRange(both, Math.max(0, both.length - TAIL_BYTES), both.length);
      }
    } finally {
      open.countDown();
    }
  }

  private static void start(Pump pump) {
    Runnable quietly =
        () -> {
          try {
            pump.run();
          } catch (IOException ignored) {
            // The command has closed its end. Output that was not read whole stays null.
          }
        };
    Threads.named("fencelog-pipe").newThread(quietly).start();
  }
}
