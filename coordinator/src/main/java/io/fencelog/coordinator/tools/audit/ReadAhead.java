package io.fencelog.coordinator.tools.audit;

import java.util.ArrayList;
import java.util.Collections;
import java.util.Iterator;
import java.util.List;
import java.util.concurrent.ArrayBlockingQueue;
import java.util.concurrent.BlockingQueue;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import java.util.function.ToLongFunction;
import org.apache.kafka.common.errors.InterruptException;
import org.jspecify.annotations.Nullable;

/**
 * Prefetches items from a source on a separate thread, into a bounded queue. The caller sees the
 * same as if it read the source itself: the items in order, and then the end or the source's
 * failure.
 *
 * @param <T> an item
 */
final class ReadAhead<T> implements AutoCloseable {
  private static final long BATCH_BYTES = 256 << 10;
  private static final int BATCHES = 8;

  private record Batch<T>(List<T> items, boolean last, @Nullable Throwable failure) {}

  private final BlockingQueue<Batch<T>> batches = new ArrayBlockingQueue<>(BATCHES);
  private final CompletableFuture<Boolean> ended = new CompletableFuture<>();
  private final Thread thread;
  private volatile boolean closed;
  private Batch<T> batch = new Batch<>(List.of(), false, null);
  private Iterator<T> items = Collections.emptyIterator();

  /** The source gives null after its last item. Nothing else may use it until this is closed. */
  ReadAhead(Supplier<@Nullable T> source, ToLongFunction<T> heapBytes) {
    thread = new Thread(() -> draw(source, heapBytes), "fencelog-replay");
    thread.start();
  }

  private void draw(Supplier<@Nullable T> source, ToLongFunction<T> heapBytes) {
    try {
      for (boolean last = false; !last && !closed; ) {
        Batch<T> next = fill(source, heapBytes);
        last = next.last();
        // If the source swallowed the interrupt, this still returns, because close() clears the
        // queue.
        batches.put(next);
      }
    } catch (InterruptedException stopped) {
      // The reader was closed, so the remaining items are not needed.
    } finally {
      ended.complete(true);
    }
  }

  private Batch<T> fill(Supplier<@Nullable T> source, ToLongFunction<T> heapBytes) {
    List<T> drawn = new ArrayList<>();
    try {
      for (long bytes = 0; bytes < BATCH_BYTES; ) {
        T item = source.get();
        if (item == null) {
          return new Batch<>(drawn, true, null);
        }
        drawn.add(item);
        bytes += heapBytes.applyAsLong(item);
      }
      return new Batch<>(drawn, false, null);
    } catch (RuntimeException | Error e) {
      return new Batch<>(drawn, true, e);
    }
  }

  /** The next item, or null after the last. */
  @Nullable T next() {
    while (!items.hasNext()) {
      if (batch.failure() instanceof RuntimeException failure) {
        throw failure;
      } else if (batch.failure() instanceof Error failure) {
        throw failure;
      } else if (batch.last()) {
        return null;
      }
      try {
        batch = batches.take();
      } catch (InterruptedException e) {
        throw new InterruptException(e);
      }
      items = batch.items().iterator();
    }
    return items.next();
  }

  /** Returns only when the source is no longer in use. */
  @Override
  public void close() {
    closed = true;
    thread.interrupt();
    batches.clear();
    ended.join();
  }
}
