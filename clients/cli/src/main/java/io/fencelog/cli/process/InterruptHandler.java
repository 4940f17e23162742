package io.fencelog.cli.process;

import static java.util.concurrent.TimeUnit.MILLISECONDS;

import java.io.IOException;
import java.lang.reflect.Proxy;
import java.util.concurrent.CountDownLatch;

/**
 * Handles INT in place of the JVM, which would begin to shut down and then drop any later TERM.
 *
 * <p>{@code sun.misc.Signal} is the JDK's only API for this. It is called by reflection, because
 * the compiler's warning about it cannot be suppressed.
 */
public final class InterruptHandler {
  /** The exit code of a process that INT has ended. */
  public static final int EXIT_CODE = 130;

  private final CountDownLatch received = new CountDownLatch(1);

  /** Runs the action on a new thread for each INT, unless the caller had INT ignored. */
  public InterruptHandler(Runnable action) {
    handle(
        type ->
            Proxy.newProxyInstance(
                InterruptHandler.class.getClassLoader(),
                new Class<?>[] {type},
                (proxy, method, arguments) -> {
                  received.countDown();
                  action.run();
                  return null;
                }));
  }

  /**
   * If there was an INT, ends this process by that signal, and not merely with its exit code. Only
   * then does the shell that called it stop its script or loop too.
   *
   * @return whether there was one, in a process that is immune to it, such as a container's first
   */
  public boolean dieIfReceived() throws InterruptedException {
    // A command can die of a Ctrl-C before this process has begun to handle it.
    if (!received.await(250, MILLISECONDS)) {
      return false;
    }
    handle(type -> type.getField("SIG_DFL").get(null));
    try {
      new ProcessBuilder("/bin/sh", "-c", "kill -INT $PPID").start().waitFor();
    } catch (IOException ignored) {
      // The exit code is the next best thing.
    }
    return true;
  }

  private interface HandlerSource {
    Object of(Class<?> handlerType) throws ReflectiveOperationException;
  }

  private static void handle(HandlerSource handler) {
    try {
      Class<?> signal = Class.forName("sun.misc.Signal");
      Class<?> type = Class.forName("sun.misc.SignalHandler");
      signal
          .getMethod("handle", signal, type)
          .invoke(null, signal.getConstructor(String.class).newInstance("INT"), handler.of(type));
    } catch (ReflectiveOperationException ignored) {
      // Java has the flag -Xrs, or lacks the module jdk.unsupported. INT then acts as TERM does.
    }
  }
}
