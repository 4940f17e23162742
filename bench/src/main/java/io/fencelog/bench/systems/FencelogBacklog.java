package io.fencelog.bench.systems;

import static io.fencelog.bench.load.Failure.require;

import io.fencelog.client.Change;
import io.fencelog.client.Commit;
import io.fencelog.client.Fencelog;
import io.fencelog.client.TaskQueue;
import java.util.LinkedHashMap;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/** A Fencelog queue, through the public Java client. */
public final class FencelogBacklog extends Backlog {
  private static final int AT_ONCE = 10_000;

  private final TaskQueue queue;

  public FencelogBacklog(Fencelog fencelog, String name) {
    queue = fencelog.queue(name).ttl(Client.TTL);
  }

  @Override
  void submit(long first, int count) {
    Map<String, byte[]> tasks = new LinkedHashMap<>();
    for (int i = 1; i <= count; i++) {
      tasks.put(Long.toString(first + i), Values.next());
      if (i == count || i % AT_ONCE == 0) {
        queue.submit(tasks);
        tasks.clear();
      }
    }
  }

  @Override
  CompletableFuture<?> workOne() {
    return queue
        .acquireAsync()
        .thenCompose(
            task -> {
              require(
                  task.value().length == Values.BYTES, "a task came without its value", task.id());
              return task.commitAsync(
                  Commit.of(Change.write("result", Values.next())).thenFinish());
            });
  }

  @Override
  long countFinished() {
    return queue.counts().getFinished();
  }
}
