package io.fencelog.bench.systems;

import io.fencelog.bench.process.Site;
import org.jspecify.annotations.Nullable;

/** Starts systems by name. Those that are another way into one server share it. */
public final class Systems {
  private final Site site;
  private @Nullable DevServer dev;
  private @Nullable Postgres postgres;

  public Systems(Site site) {
    this.site = site;
  }

  public Subject start(SystemName system) {
    return switch (system) {
      case FENCELOG -> FencelogClient.overKafka(dev());
      case FENCELOG_PREVIOUS -> FencelogClient.overKafka(DevServer.startPrevious(site));
      case FENCELOG_HTTP -> FencelogClient.overHttp(dev());
      case KAFKA_FLOOR -> new KafkaFloor(dev());
      case ETCD -> EtcdClient.subject(site);
      case ZOOKEEPER -> ZooKeeperClient.subject(site);
      case POSTGRESQL -> PostgresClient.subject(postgres());
      case POSTGRESQL_BATCHED -> PostgresClient.batchedSubject(postgres());
      case REDIS -> RedisScripts.subject(site);
    };
  }

  public DevServer dev() {
    if (dev == null) {
      dev = DevServer.start(site, "");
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
