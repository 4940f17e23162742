package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;

import io.fencelog.bench.load.Operation;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.LongAdder;

/** A queue of tasks that is filled before each measurement, so that only working it is timed. */
public abstract class Backlog {
  /** More than any system works off in one measurement. Running out fails the run. */
  public static final int ENOUGH = 200_000;

  private final LongAdder finished = new LongAdder();
  private long submitted;

  /** Adds tasks with the ids from {@code first} on, each with a random value. */
  abstract void submit(long first, int count);

  /** Takes the next task, and then stores a result and finishes it under its token. */
  abstract CompletableFuture<?> workOne();

  /** How many tasks the system counts as finished. */
  abstract long countFinished();

  /** Submits until this many tasks wait, and returns the operation that works one. */
  public Operation fillTo(int waiting) {
    int missing = (int) Math.max(0, waiting - (submitted - finished.sum()));
    submit(submitted, missing);
    submitted += missing;
    return (lane, index) -> workOne().thenRun(finished::increment);
  }

  /** No task was finished twice, and none that was acknowledged is unfinished. */
  public void verify() {
    long counted = countFinished();
    require(
        counted == finished.sum(), finished.sum() + " tasks were finished, but it counts", counted);
  }
}
