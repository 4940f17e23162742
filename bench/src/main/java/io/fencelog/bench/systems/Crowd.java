package io.fencelog.bench.systems;

import io.fencelog.bench.load.Waits;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.function.IntFunction;
import java.util.function.Supplier;
import java.util.stream.IntStream;

/** Clients that share nothing, as if each were a process of its own. */
final class Crowd implements AutoCloseable {
  private static final int AT_ONCE = 20;

  private final List<Client> clients;

  Crowd(int size, Supplier<Client> connector) {
    clients = inParallel(size, i -> connector.get());
  }

  int size() {
    return clients.size();
  }

  Client get(int index) {
    return clients.get(index);
  }

  @Override
  public void close() {
    inParallel(
        size(),
        i -> {
          get(i).close();
          return true;
        });
  }

  private static <T> List<T> inParallel(int count, IntFunction<T> action) {
    ExecutorService threads = Executors.newFixedThreadPool(AT_ONCE);
    try {
      List<CompletableFuture<T>> started =
          IntStream.range(0, count)
              .mapToObj(i -> CompletableFuture.supplyAsync(() -> action.apply(i), threads))
              .toList();
      return started.stream().map(Waits::result).toList();
    } finally {
      threads.shutdown();
    }
  }
}
