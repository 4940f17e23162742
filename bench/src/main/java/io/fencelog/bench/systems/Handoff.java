package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;

import io.fencelog.bench.load.Operation;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CompletionException;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.stream.Stream;

/** Each lane queues for the one resource on a thread of its own, and gives it up at once. */
final class Handoff implements Operation {
  private final Crowd contenders;
  private final String resource;
  private final List<ExecutorService> threads;
  private final AtomicInteger holders = new AtomicInteger();

  Handoff(Crowd contenders, String resource) {
    this.contenders = contenders;
    this.resource = resource;
    threads = Stream.generate(Executors::newSingleThreadExecutor).limit(contenders.size()).toList();
  }

  @Override
  public CompletableFuture<?> start(int lane, int index) {
    return CompletableFuture.runAsync(() -> takeTurn(lane), threads.get(lane));
  }

  private void takeTurn(int lane) {
    try {
      contenders.get(lane).locked(resource, this::work);
    } catch (Exception e) {
      throw new CompletionException(e);
    }
  }

  private void work() {
    require(holders.incrementAndGet() == 1, "two contenders held it at once", resource);
    // A few microseconds, in which a second holder could show itself.
    for (int i = 0; i < 200; i++) {
      Thread.onSpinWait();
    }
    holders.decrementAndGet();
  }

  @Override
  public void close() {
    threads.forEach(ExecutorService::shutdownNow);
    contenders.close();
  }
}
