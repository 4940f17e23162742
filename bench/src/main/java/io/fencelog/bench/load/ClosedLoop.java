package io.fencelog.bench.load;

import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.concurrent.atomic.LongAdder;
import java.util.function.IntFunction;
import org.HdrHistogram.Histogram;
import org.HdrHistogram.Recorder;

/**
 * Keeps a fixed number of operations in flight: each lane starts its next when its last is
 * answered. Lanes share no resource, so they never contend.
 */
public final class ClosedLoop {
  private static final int LEAST_TURNS = 8;
  private static final int MOST_EXTRA_TENTHS = 10;

  private final Operation operation;
  private final int lanes;
  private final int resources;
  private final Recorder latencies = new Recorder(3);
  private final LongAdder operations = new LongAdder();
  private final AtomicInteger running;
  private final CompletableFuture<Boolean> drained = new CompletableFuture<>();
  private volatile boolean stopping;

  private ClosedLoop(Operation operation, int lanes, int resources) {
    this.operation = operation;
    this.lanes = lanes;
    this.resources = resources;
    this.running = new AtomicInteger(lanes);
  }

  /** Counts what is answered within the window, which opens after the lead-in. */
  public static Sample measure(Operation operation, int lanes, Duration leadIn, Duration window) {
    return measure(operation, lanes, Operation.RESOURCES, leadIn, window);
  }

  public static Sample measure(
      Operation operation, int lanes, int resources, Duration leadIn, Duration window) {
    return new ClosedLoop(operation, lanes, resources).run(leadIn, window);
  }

  /** Does something once for each index, with a bounded number in flight, and does not time it. */
  public static void forEach(int count, int inFlight, IntFunction<CompletableFuture<?>> action) {
    Deque<CompletableFuture<?>> pending = new ArrayDeque<>();
    for (int index = 0; index < count; index++) {
      if (pending.size() == inFlight) {
        Waits.result(pending.removeFirst());
      }
      pending.addLast(action.apply(index));
    }
    pending.forEach(Waits::result);
  }

  private Sample run(Duration leadIn, Duration window) {
    for (int lane = 0; lane < lanes; lane++) {
      drive(lane, lane);
    }
    last(leadIn, 1);
    latencies.reset();
    long opened = System.nanoTime();
    last(window, LEAST_TURNS);
    Histogram measured = latencies.getIntervalHistogram();
    double seconds = Waits.secondsSince(opened);
    stopping = true;
    Waits.result(drained);
    return Sample.of(measured, seconds, operations.sum());
  }

  /** Answers may come in waves, so a period is stretched if it has seen too few of them. */
  private void last(Duration period, int turns) {
    long enough = operations.sum() + (long) turns * lanes;
    Waits.sleep(period);
    for (int tenths = 0; tenths < MOST_EXTRA_TENTHS && operations.sum() < enough; tenths++) {
      Waits.sleep(period.dividedBy(10));
    }
  }

  private void drive(int lane, int index) {
    if (stopping) {
      if (running.decrementAndGet() == 0) {
        drained.complete(true);
      }
      return;
    }
    long started = System.nanoTime();
    try {
      var unused =
          operation
              .start(lane, index)
              .whenComplete(
                  (outcome, error) -> {
                    if (error != null) {
                      fail(error);
                      return;
                    }
                    latencies.recordValue(System.nanoTime() - started);
                    operations.increment();
                    drive(lane, index + lanes < resources ? index + lanes : lane);
                  });
    } catch (RuntimeException e) {
      fail(e);
    }
  }

  private void fail(Throwable error) {
    drained.completeExceptionally(error);
    stopping = true;
  }
}
