package io.fencelog.bench.load;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicLong;
import java.util.concurrent.locks.LockSupport;
import org.HdrHistogram.Recorder;

/**
 * Starts operations on a fixed schedule, whether or not earlier ones are answered. Each is timed
 * from when it was due, so a stall counts against every operation that it held up.
 */
public final class OpenLoop {
  private OpenLoop() {}

  public static Sample measure(
      Operation operation, int perSecond, Duration leadIn, Duration window) {
    long skipped = leadIn.toMillis() * perSecond / 1_000;
    long total = skipped + Math.max(1, window.toMillis() * perSecond / 1_000);
    var latencies = new Recorder(3);
    var unanswered = new AtomicLong(total);
    var drained = new CompletableFuture<Boolean>();
    long start = System.nanoTime();
    for (long n = 0; n < total && !drained.isDone(); n++) {
      long due = start + n * 1_000_000_000 / perSecond;
      for (long early = due - System.nanoTime(); early > 0; early = due - System.nanoTime()) {
        LockSupport.parkNanos(early);
      }
      boolean measured = n >= skipped;
      var unused =
          operation
              .start(0, (int) (n % Operation.RESOURCES))
              .whenComplete(
                  (outcome, error) -> {
                    if (error != null) {
                      drained.completeExceptionally(error);
                    } else if (measured) {
                      latencies.recordValue(System.nanoTime() - due);
                    }
                    if (unanswered.decrementAndGet() == 0) {
                      drained.complete(true);
                    }
                  });
    }
    Waits.result(drained);
    double seconds = Waits.secondsSince(start + leadIn.toNanos());
    return Sample.of(latencies.getIntervalHistogram(), seconds, total);
  }
}
