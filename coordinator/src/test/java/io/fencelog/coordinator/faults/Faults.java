package io.fencelog.coordinator.faults;

import io.fencelog.coordinator.dev.embedded.DataFolder;
import io.fencelog.coordinator.faults.Op.Kind;
import io.fencelog.coordinator.faults.Op.Result;
import io.fencelog.coordinator.log.OperatorException;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.TopicPartition;

/** Inflicts a fault on a victim of its choice, heals it, and records that in the history. */
final class Faults {
  private interface Harm {
    void inflict(Node node) throws Exception;
  }

  private interface Action {
    void run() throws Exception;
  }

  private record Plan(String victim, Action action) {}

  private final Site site;
  private final Random random;

  Faults(Site site, Random random) {
    this.site = site;
    this.random = random;
  }

  void inflict(Fault fault) throws Exception {
    Plan plan = plan(fault);
    Site.say("%s (%s)", fault, plan.victim());
    long start = System.nanoTime();
    Op op = Op.call("faults." + start, Kind.FAULT, plan.victim(), start).value(fault.toString());
    site.history.add(op);
    plan.action().run();
    site.history.add(op.ended(Result.OK, System.nanoTime()));
    if (fault.target == Fault.Target.BROKERS) {
      site.awaitReplicas();
    }
    Site.say("%s is over", fault);
  }

  private Plan plan(Fault fault) throws InterruptedException {
    return switch (fault) {
      case KILL_BROKER -> on(broker(), this::kill);
      case FREEZE_BROKER -> on(broker(), this::freeze);
      case CUT_BROKER -> on(broker(), node -> cut(node, site.nodes()));
      case CUT_BROKER_FROM_PEERS -> on(broker(), node -> cut(node, site.brokers));
      case CHANGE_LEADER -> new Plan("the log", this::changeLeader);
      case KILL_ALL_BROKERS -> new Plan("the cluster", this::killBrokers);
      case FREEZE_TWO_BROKERS -> new Plan("the cluster", () -> freezeOtherBrokers(broker()));
      case KILL_COORDINATOR -> on(coordinator(), this::kill);
      case FREEZE_COORDINATOR -> on(coordinator(), this::freeze);
      case CUT_COORDINATOR -> on(coordinator(), node -> cut(node, site.brokers));
      case CUT_COORDINATOR_FROM_BROKER -> on(coordinator(), this::cutFromOneBroker);
      case STOP_COORDINATOR -> on(coordinator(), this::stop);
      case DELETE_STATE -> on(coordinator(), this::deleteState);
      case FLIP_STATE -> on(active(), node -> state(node).flipBits());
      case TRUNCATE_STATE -> on(active(), node -> state(node).truncate());
      case OUTDATE_STATE -> on(active(), node -> state(node).outdate());
      case SWAP_STATE -> on(active(), node -> state(node).swap());
      case CLONE_STATE -> on(active(), node -> state(node).replaceWithCopy());
      case FOREIGN_STATE -> on(active(), node -> state(node).replaceWithForeign());
      case FILL_DISK -> on(active(), node -> FullDisk.inflict(site, node));
      case CREATE_TIME -> new Plan("the log", settings()::createTime);
      case COMPACT_LOG -> new Plan("the log", settings()::compact);
      case LIMIT_RETENTION -> new Plan("the log", settings()::limitRetention);
      case KILL_CLIENT -> on(client(site.clients()), this::kill);
      case FREEZE_CLIENT -> on(client(site.clients()), this::freeze);
      case CUT_CLIENT -> on(client(site.clients()), node -> cut(node, site.servers()));
      case CUT_CLIENT_FROM_BROKER -> on(client(site.javaClients), this::cutFromOneBroker);
      case STOP_REGISTRY -> new Plan("the registry", this::stopRegistry);
      case KILL_BACKUP -> new Plan("the backup", new ToolFaults(site, random)::killBackup);
      case KILL_TRIM -> new Plan("the backup", new ToolFaults(site, random)::killTrim);
      case KILL_RESTORE -> new Plan("the backup", new ToolFaults(site, random)::killRestore);
    };
  }

  private static Plan on(Node victim, Harm harm) {
    return new Plan(victim.name, () -> harm.inflict(victim));
  }

  private StateFaults state(Node victim) {
    return new StateFaults(site, random, victim);
  }

  private SettingFaults settings() throws InterruptedException {
    return new SettingFaults(site, random, active());
  }

  private Node broker() {
    return mostly(site.leader(), site.brokers);
  }

  private Node coordinator() {
    return mostly(site.active(), site.coordinators);
  }

  /** The active coordinator, once the last fault's after-effects are over. */
  private Node active() throws InterruptedException {
    site.awaitWrite();
    return site.awaitActive();
  }

  /** The first client is spared, to show what the servers' faults alone do to a lease. */
  private Node client(List<Node> clients) {
    return any(clients.subList(1, clients.size()));
  }

  private void kill(Node node) throws InterruptedException {
    node.kill();
    restart(node);
  }

  private void stop(Node node) throws InterruptedException {
    node.stop();
    restart(node);
  }

  private void deleteState(Node node) throws InterruptedException {
    node.kill();
    DataFolder.delete(site.stateFolder(node));
    restart(node);
  }

  private void restart(Node node) throws InterruptedException {
    Thread.sleep(random.nextInt(5_000));
    node.start();
    Site.await(node.name + " to be ready", node::ready);
  }

  private void freeze(Node node) throws InterruptedException {
    endure(node.freeze());
  }

  private void cut(Node node, List<Node> others) throws InterruptedException {
    endure(
        site.network.cut(
            node.host, others.stream().filter(o -> !o.equals(node)).map(o -> o.host).toList()));
  }

  private void cutFromOneBroker(Node node) throws InterruptedException {
    cut(node, List.of(any(site.brokers)));
  }

  /**
   * Most faults end on either side of a short lease, a coordinator's 6 s session and a broker's 9 s
   * one. Some outlast a transaction.
   */
  private void endure(Runnable heal) throws InterruptedException {
    Thread.sleep(random.nextInt(8) == 0 ? 32_000 : random.nextInt(3_000, 16_000));
    heal.run();
  }

  private void killBrokers() throws InterruptedException {
    for (Node broker : site.brokers) {
      broker.kill();
    }
    Thread.sleep(65_000);
    site.brokers.forEach(Node::start);
  }

  private void freezeOtherBrokers(Node spared) throws InterruptedException {
    var thaws = site.brokers.stream().filter(b -> !b.equals(spared)).map(Node::freeze).toList();
    Thread.sleep(65_000);
    thaws.forEach(Runnable::run);
  }

  private void changeLeader() throws InterruptedException {
    Site.await("a leader of the log", () -> site.leader().isPresent());
    int old = site.brokers.indexOf(site.leader().orElseThrow());
    var order = List.of((old + 1) % 3, (old + 2) % 3, old);
    var log = new TopicPartition(site.cluster.namespace().commands(), 0);
    Site.await(
        "the log's leader to change",
        () -> {
          try {
            var plan = Map.of(log, Optional.of(new NewPartitionReassignment(order)));
            site.cluster.await(site.admin.alterPartitionReassignments(plan).all());
            site.cluster.await(
                site.admin.electLeaders(ElectionType.PREFERRED, Set.of(log)).partitions());
          } catch (OperatorException e) {
            return false;
          }
          return site.leader().filter(now -> !now.equals(site.brokers.get(old))).isPresent();
        });
  }

  /** Meanwhile a new schema id is refused and others are served. Afterwards it is bound. */
  private void stopRegistry() throws Exception {
    site.registry.stop();
    try (var newcomer = new Newcomer(site.cluster, site.registry)) {
      Site.await("a new schema id to be refused", newcomer::isRefused);
      site.awaitWrite();
      site.registry.start();
      Site.await("a new schema id to be bound", newcomer::isServed);
    }
  }

  private Node mostly(Optional<Node> busiest, List<Node> all) {
    Node other = any(all);
    return random.nextInt(4) == 0 ? other : busiest.orElse(other);
  }

  private Node any(List<Node> nodes) {
    return nodes.get(random.nextInt(nodes.size()));
  }
}
