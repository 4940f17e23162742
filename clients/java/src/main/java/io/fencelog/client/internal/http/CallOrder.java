package io.fencelog.client.internal.http;

import java.util.ArrayList;
import java.util.HashMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.concurrent.CompletableFuture;

/**
 * Makes the commands on one resource take effect in the order of their calls, as they do over
 * Kafka. Requests that are open together have no order at the server, so a command is held back
 * until the earlier ones on its resources have ended. Reads do not wait for one another.
 */
final class CallOrder {
  /** The ends of the last change on a resource, and of all commands on it so far. */
  private record Last(CompletableFuture<?> change, CompletableFuture<?> any) {}

  private static final CompletableFuture<?> DONE = CompletableFuture.completedFuture(null);
  private static final Last NONE = new Last(DONE, DONE);

  private final Map<String, Last> byResource = new HashMap<>();

  /**
   * Puts a command in line, and returns a future that completes, perhaps exceptionally, on its
   * turn.
   *
   * @param ended completes when later commands need no longer wait for this one
   */
  synchronized CompletableFuture<?> enter(
      List<String> resources, boolean reads, CompletableFuture<?> ended) {
    var earlier = new ArrayList<CompletableFuture<?>>();
    // A command that names a resource twice must not wait for itself.
    for (String resource : new HashSet<>(resources)) {
      Last before = byResource.getOrDefault(resource, NONE);
      earlier.add(reads ? before.change : before.any);
      CompletableFuture<?> any = CompletableFuture.allOf(before.any, ended);
      var last = new Last(reads ? before.change : any, any);
      byResource.put(resource, last);
      var unused = any.whenComplete((done, error) -> forget(resource, last));
    }
    return CompletableFuture.allOf(earlier.toArray(CompletableFuture<?>[]::new));
  }

  private synchronized void forget(String resource, Last last) {
    byResource.remove(resource, last);
  }
}
