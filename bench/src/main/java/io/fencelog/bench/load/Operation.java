package io.fencelog.bench.load;

import java.util.concurrent.CompletableFuture;

/** One unit of load. */
public interface Operation extends AutoCloseable {
  /** How many resources a load is spread over. */
  int RESOURCES = 10_000;

  /**
   * Starts it without blocking. The future fails unless the outcome is the expected one.
   *
   * @param lane which of the concurrent callers this is
   * @param index which resource to use
   */
  CompletableFuture<?> start(int lane, int index);

  /** Lets go of any connections that were opened for this load alone. */
  @Override
  default void close() {}
}
