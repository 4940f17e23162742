package io.fencelog.coordinator.streams;

import static java.util.Objects.requireNonNull;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.coordinator.failover.Balancer;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.state.StateMemory;
import io.fencelog.coordinator.threads.LogLabel;
import io.fencelog.coordinator.threads.Periodic;
import java.time.Duration;
import java.util.List;
import java.util.concurrent.CopyOnWriteArrayList;
import org.apache.kafka.clients.admin.Admin;
import org.jspecify.annotations.Nullable;

/**
 * What the coordinators of one process have in common: an admin client, the {@link Balancer},
 * RocksDB's memory, and the heap, of which each gets an equal share.
 *
 * <p>Producers are not shared. One namespace's backlog would fill the buffer for all, and a
 * producer that outlived a namespace would go on asking for its deleted topics, which a broker may
 * then create anew.
 */
public final class CoordinatorHost implements AutoCloseable {
  private final Cluster cluster;
  private final int namespaces;
  private final StateMemory stateMemory;
  private final List<Balancer.Candidate> candidates = new CopyOnWriteArrayList<>();
  private final @Nullable Periodic balancing;
  private @Nullable Admin admin;

  /**
   * Prepares for a number of namespaces.
   *
   * @param cluster any of them, since they have the same properties
   */
  public CoordinatorHost(Cluster cluster, int namespaces) {
    this.cluster = cluster;
    this.namespaces = namespaces;
    stateMemory = new StateMemory(namespaces);
    var balancer = new Balancer();
    long origin = System.nanoTime();
    balancing =
        namespaces == 1
            ? null
            : Periodic.every(
                Duration.ofSeconds(1),
                () -> balancer.check(candidates, NANOSECONDS.toMillis(System.nanoTime() - origin)));
  }

  /** It is made on first use, because that fails while no broker's name resolves. */
  public synchronized Admin admin() {
    if (admin == null) {
      LogLabel.run(null, () -> admin = cluster.admin());
    }
    return requireNonNull(admin);
  }

  StateMemory stateMemory() {
    return stateMemory;
  }

  int namespaces() {
    return namespaces;
  }

  /** Adds a running coordinator, and returns the action that removes it. */
  Runnable add(Balancer.Candidate candidate) {
    candidates.add(candidate);
    return () -> candidates.remove(candidate);
  }

  /** How many namespaces this process decides. */
  int actives() {
    return (int) candidates.stream().filter(Balancer.Candidate::isActive).count();
  }

  @Override
  public synchronized void close() {
    stateMemory.close();
    if (balancing != null) {
      balancing.close();
    }
    if (admin != null) {
      admin.close(Duration.ZERO);
    }
  }
}
