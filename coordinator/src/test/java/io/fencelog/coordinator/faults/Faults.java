package io.fencelog.coordinator.faults;

import io.fencelog.coordinator.embedded.DataFolder;
import io.fencelog.coordinator.faults.Op.Kind;
import io.fencelog.coordinator.faults.Op.Result;
import io.fencelog.coordinator.log.OperatorException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Random;
import java.util.Set;
import java.util.function.BooleanSupplier;
import java.util.function.Supplier;
import org.apache.kafka.clients.admin.NewPartitionReassignment;
import org.apache.kafka.common.ElectionType;
import org.apache.kafka.common.TopicPartition;

/**
 * Breaks one kind of process, again and again. Brokers, coordinators and clients each have such a
 * thread, so their faults overlap. Each deals its faults from a shuffled deck, and after each one
 * waits for a write to be acknowledged: a system that does not recover fails the run.
 */
final class Faults {
  private interface Harm {
    void inflict(Node node) throws Exception;
  }

  private record Fault(String name, Supplier<Node> victim, Harm harm) {}

  private final Site site;
  private final Random random;

  private Faults(Site site, long seed) {
    this.site = site;
    this.random = new Random(seed);
  }

  static void inflict(Site site, Duration duration, int atLeast, long seed)
      throws InterruptedException {
    long end = System.nanoTime() + duration.toNanos();
    BooleanSupplier more =
        () ->
            site.problems.isEmpty() && (System.nanoTime() < end || site.history.faults() < atLeast);
    var seeds = new Random(seed);
    var brokers = new Faults(site, seeds.nextLong());
    var coordinators = new Faults(site, seeds.nextLong());
    var clients = new Faults(site, seeds.nextLong());
    List<Thread> threads =
        List.of(
            new Thread(() -> brokers.deal(brokers.ofBrokers(duration), 35, more)),
            new Thread(() -> coordinators.deal(coordinators.ofCoordinators(), 25, more)),
            new Thread(() -> clients.deal(clients.ofClients(), 5, more)));
    threads.forEach(Thread::start);
    for (Thread thread : threads) {
      thread.join();
    }
  }

  private List<Fault> ofBrokers(Duration duration) {
    Supplier<Node> victim = () -> mostly(site.leader(), site.brokers);
    var deck =
        new ArrayList<>(
            List.of(
                new Fault("kill a broker", victim, this::kill),
                new Fault("freeze a broker", victim, this::freeze),
                new Fault("cut off a broker", victim, node -> cut(node, site.nodes())),
                new Fault("cut a broker from its peers", victim, node -> cut(node, site.brokers)),
                new Fault("change the log's leader", victim, node -> changeLeader())));
    // These two outlast each of Kafka's one-minute timeouts, which a short run has no time for.
    if (duration.toMinutes() >= 10) {
      deck.addAll(List.copyOf(deck));
      deck.add(new Fault("kill every broker", victim, node -> killBrokers()));
      deck.add(new Fault("freeze two brokers", victim, this::freezeOtherBrokers));
    }
    return deck;
  }

  private List<Fault> ofCoordinators() {
    Supplier<Node> victim = () -> mostly(site.active(), site.coordinators);
    return List.of(
        new Fault("kill a coordinator", victim, this::kill),
        new Fault("freeze a coordinator", victim, this::freeze),
        new Fault("cut off a coordinator", victim, node -> cut(node, site.brokers)),
        new Fault(
            "cut a coordinator from one broker",
            victim,
            node -> cut(node, List.of(any(site.brokers)))),
        new Fault("stop a coordinator", victim, this::stop),
        new Fault("delete a state folder", victim, this::deleteState));
  }

  /** The first client is spared, to show what the servers' faults alone do to a lease. */
  private List<Fault> ofClients() {
    Supplier<Node> victim = () -> any(site.clients.subList(1, site.clients.size()));
    return List.of(
        new Fault("kill a client", victim, this::kill),
        new Fault("freeze a client", victim, this::freeze),
        new Fault("freeze a client", victim, this::freeze),
        new Fault("cut off a client", victim, node -> cut(node, site.brokers)),
        new Fault(
            "cut a client from one broker", victim, node -> cut(node, List.of(any(site.brokers)))),
        new Fault("stop the registry", victim, node -> stopRegistry()));
  }

  private void deal(List<Fault> faults, int restSeconds, BooleanSupplier more) {
    var deck = new ArrayList<Fault>();
    try {
      Thread.sleep(random.nextInt(restSeconds * 500));
      while (more.getAsBoolean()) {
        if (deck.isEmpty()) {
          deck.addAll(faults);
          Collections.shuffle(deck, random);
        }
        inflict(deck.remove(0));
        site.awaitWrite();
        int rest = random.nextInt(restSeconds / 2, restSeconds * 3 / 2);
        for (; rest > 0 && more.getAsBoolean(); rest--) {
          Thread.sleep(1_000);
        }
      }
    } catch (Exception e) {
      site.problems.add(e.toString());
      Site.say("giving up: %s", e);
    }
  }

  private void inflict(Fault fault) throws Exception {
    Node node = fault.victim().get();
    String name = fault.name().matches(".* a .*") ? node.name : "site";
    Site.say("%s (%s)", fault.name(), name);
    long start = System.nanoTime();
    Op op = Op.call("faults." + start, Kind.FAULT, name, start).value(fault.name());
    site.history.add(op);
    fault.harm().inflict(node);
    site.history.add(op.ended(Result.OK, System.nanoTime()));
    if (site.brokers.contains(node)) {
      site.awaitReplicas();
    }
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
    DataFolder.delete(site.stateFolder(node.name));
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

  /** On either side of a short lease, a coordinator's 6 s session and a broker's 9 s one. */
  private void endure(Runnable heal) throws InterruptedException {
    Thread.sleep(random.nextInt(3_000, 16_000));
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
