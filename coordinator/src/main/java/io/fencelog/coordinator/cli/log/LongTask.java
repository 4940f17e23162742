package io.fencelog.coordinator.cli.log;

import io.fencelog.coordinator.cli.Shutdown;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import java.util.function.Function;

/**
 * Runs a long task with a progress bar. TERM or INT interrupts the task, so that it can clean up.
 */
final class LongTask {
  private LongTask() {}

  static <T> T call(Function<ProgressMeter, T> task) {
    Thread worker = Thread.currentThread();
    var done = new CompletableFuture<Void>();
    try (var shutdown = new Shutdown();
        var meter = new ProgressMeter()) {
      Runnable watch =
          () -> {
            if (!shutdown.await(done)) {
              worker.interrupt();
            }
          };
      new Thread(watch, "fencelog-signals").start();
      return task.apply(meter);
    } finally {
      done.complete(null);
    }
  }

  static void run(Consumer<ProgressMeter> task) {
    call(
        meter -> {
          task.accept(meter);
          return true;
        });
  }
}
