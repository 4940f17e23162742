package io.fencelog.cli.process;

import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.client.internal.Threads;
import java.io.IOException;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.locks.LockSupport;

/**
 * Tells whether an INT went to the whole process group, as Ctrl-C does, or to this process alone.
 * Java does not say who sent a signal. So an idle shell in the same group reports those it gets.
 */
public final class GroupInterruptProbe implements AutoCloseable {
  /** Prints a line when it is ready, and one for each INT. It exits at the end of its input. */
  private static final String SCRIPT =
      "trap 'echo; again=1' INT; echo; while again=; read -r _ || [ \"$again\" ]; do :; done";

  /** How far apart the shell and the JVM may be in handling one signal. */
  private static final long SKEW = SECONDS.toNanos(1);

  private static final long PAUSE = MILLISECONDS.toNanos(ProcessFamily.POLL_MS);

  private final Process shell;
  private final AtomicBoolean reported = new AtomicBoolean();
  private volatile long seenAt = System.nanoTime() - 2 * SKEW;

  private GroupInterruptProbe(Process shell) {
    this.shell = shell;
  }

  public static GroupInterruptProbe start() throws IOException {
    var builder = new ProcessBuilder("/bin/sh", "-c", SCRIPT);
    builder.environment().clear();
    var witness = new GroupInterruptProbe(builder.start());
    if (witness.shell.getInputStream().read() >= 0) {
      Threads.named("fencelog-witness").newThread(witness::listen).start();
    }
    return witness;
  }

  /** Whether the group got the INT that this process has just got. A no takes a second. */
  public boolean sawInterrupt() {
    long start = System.nanoTime();
    // The pauses are counted, not timed, since Ctrl-Z may stop both processes meanwhile.
    for (long waited = 0; waited < SKEW; waited += PAUSE) {
      if (reported.getAndSet(false)) {
        seenAt = System.nanoTime();
        return true;
      }
      LockSupport.parkNanos(PAUSE);
    }
    // The shell may report two signals in quick succession as one.
    return start - seenAt <= SKEW;
  }

  private void listen() {
    try {
      while (shell.getInputStream().read() >= 0) {
        reported.set(true);
      }
    } catch (IOException ignored) {
      // The witness was closed.
    }
  }

  @Override
  public void close() {
    shell.destroyForcibly();
  }
}
