package io.fencelog.bench.systems;

import io.fencelog.bench.process.Site;
import org.jspecify.annotations.Nullable;

/** Starts systems by name. Those that are another way into one server share it. */
public final class Systems {
  private final Site site;
  private final int replicas;
  private boolean pythonInstalled;
  private @Nullable DevServer dev;
  private @Nullable Postgres postgres;

  /** Only Fencelog, etcd and ZooKeeper can have more than one replica. */
  public Systems(Site site, int replicas) {
    this.replicas = replicas;
    this.site = site;
  }

  public Subject start(SystemName system) {
    return switch (system) {
      case FENCELOG -> FencelogClient.overKafka(dev());
      case FENCELOG_PREVIOUS ->
          FencelogClient.overKafka(DevServer.startPrevious(site), "Fencelog " + DevServer.PREVIOUS);
      case FENCELOG_HTTP -> FencelogClient.overHttp(dev());
      case KAFKA_FLOOR -> new KafkaFloor(dev());
      case ETCD -> EtcdClient.subject(Peers.etcd(site, replicas));
      case ZOOKEEPER -> ZooKeeperClient.subject(Peers.zooKeeper(site, replicas));
      case POSTGRESQL -> PostgresClient.subject(postgres());
      case POSTGRESQL_BATCHED -> PostgresClient.batchedSubject(postgres());
      case REDIS -> RedisScripts.subject(Peers.redis(site));
    };
  }

  public Subject startForPython(SystemName system) {
    if (!pythonInstalled) {
      PythonSubject.install(site);
      pythonInstalled = true;
    }
    return switch (system) {
      case FENCELOG_HTTP ->
          new PythonSubject(site, system, dev().server(), dev().url().toString(), "Fencelog");
      case ZOOKEEPER -> forPython(system, Peers.zooKeeper(site, replicas));
      case REDIS -> forPython(system, Peers.redis(site));
      default -> throw new IllegalArgumentException(system + " has no Python client here");
    };
  }

  private Subject forPython(SystemName system, Peer peer) {
    return new PythonSubject(site, system, peer.server(), peer.address(), peer.version());
  }

  public DevServer dev() {
    if (dev == null) {
      dev = replicas == 1 ? DevServer.start(site, "") : DevServer.startReplicated(site, replicas);
    }
    return dev;
  }

  private Postgres postgres() {
    if (postgres == null) {
      postgres = Postgres.start(site);
    }
    return postgres;
  }
}
