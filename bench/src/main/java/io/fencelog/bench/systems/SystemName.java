package io.fencelog.bench.systems;

import java.time.Duration;
import java.util.Locale;
import java.util.Set;

/** The systems that can be measured. */
public enum SystemName {
  FENCELOG("Fencelog", 180),
  FENCELOG_HTTP("Fencelog, HTTP", 120),
  ETCD("etcd", 60),
  ZOOKEEPER("ZooKeeper", 60),
  POSTGRESQL("PostgreSQL", 30),
  REDIS("Redis", 30),
  KAFKA_FLOOR("Kafka floor", 30),
  POSTGRESQL_BATCHED("PostgreSQL, batched", 10),

  /** The previous release's server, under this client. It runs only when it is named. */
  FENCELOG_PREVIOUS("Fencelog 0.1.0", 180);

  private final String title;
  private final int longestWarmUpSeconds;

  SystemName(String title, int longestWarmUpSeconds) {
    this.title = title;
    this.longestWarmUpSeconds = longestWarmUpSeconds;
  }

  public String title() {
    return title;
  }

  /** It grows with how much Java there is to compile, in the client and the server. */
  public Duration longestWarmUp() {
    return Duration.ofSeconds(longestWarmUpSeconds);
  }

  public boolean does(Workload workload) {
    return switch (workload) {
      case WRITE -> true;
      // ZooKeeper renews a session, and not a lock.
      case RENEW -> !Set.of(ZOOKEEPER, KAFKA_FLOOR, POSTGRESQL_BATCHED).contains(this);
      case CYCLE -> this != POSTGRESQL_BATCHED;
      // The others have no durable queue.
      case HANDOFF, CLIENTS -> Set.of(FENCELOG, FENCELOG_HTTP, ETCD, ZOOKEEPER).contains(this);
      case TASKS -> Set.of(FENCELOG, FENCELOG_HTTP, POSTGRESQL).contains(this);
      case PACED -> this == FENCELOG || this == FENCELOG_HTTP;
    };
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
