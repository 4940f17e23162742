package io.fencelog.bench.systems;

import java.time.Duration;
import java.util.concurrent.CompletableFuture;

/**
 * One connection to a system that has leases. A future fails unless the system did as it was asked.
 * A system need not have a call that none of {@linkplain SystemName#does its workloads} uses.
 */
interface Client extends AutoCloseable {
  /** Longer than a run, so that nothing is renewed unless that is being measured. */
  Duration LONG_TTL = Duration.ofHours(12);

  Duration TTL = Duration.ofSeconds(30);

  /** Takes a lease for the whole run, and gives its token. */
  CompletableFuture<Long> hold(String resource);

  /** Says whether the write was accepted, which it must be under the lease's token alone. */
  CompletableFuture<Boolean> write(String resource, long token, byte[] value);

  CompletableFuture<byte[]> read(String resource);

  default CompletableFuture<?> renew(String resource, long token) {
    throw new UnsupportedOperationException("renew");
  }

  /** Readies a resource for {@link #cycle}. */
  default CompletableFuture<?> create(String resource) {
    return CompletableFuture.completedFuture(true);
  }

  /** Acquires a free resource, awaits the grant, releases it, and gives the token that it had. */
  default CompletableFuture<Long> cycle(String resource) {
    throw new UnsupportedOperationException("cycle");
  }

  /** Queues for a resource, and runs the work while it holds it. */
  default void locked(String resource, Runnable work) throws Exception {
    throw new UnsupportedOperationException("handoff");
  }

  /** The system's queue of tasks with this name. */
  default Backlog backlog(String queue) {
    throw new UnsupportedOperationException("tasks");
  }

  @Override
  void close();
}
