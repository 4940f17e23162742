package io.fencelog.bench.systems;

import java.time.Duration;
import java.util.Locale;
import java.util.Set;

/** The systems that can be measured. */
public enum SystemName {
  FENCELOG("Fencelog", 180),
  ETCD("etcd", 60),
  ZOOKEEPER("ZooKeeper", 60),
  POSTGRESQL("PostgreSQL", 30),
  REDIS("Redis", 30),
  KAFKA_FLOOR("Kafka floor", 30),
  FENCELOG_HTTP("Fencelog, HTTP", 45),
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
      case RENEW -> Set.of(FENCELOG, FENCELOG_PREVIOUS, ETCD, POSTGRESQL, REDIS).contains(this);
      case CYCLE -> this != FENCELOG_HTTP && this != POSTGRESQL_BATCHED;
      // The others have no durable queue.
      case HANDOFF -> Set.of(FENCELOG, ETCD, ZOOKEEPER).contains(this);
      case CLIENTS -> this == FENCELOG || this == ETCD;
      case PACED -> this == FENCELOG;
    };
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
