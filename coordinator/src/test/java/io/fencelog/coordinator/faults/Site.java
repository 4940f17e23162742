package io.fencelog.coordinator.faults;

import static java.util.stream.Collectors.joining;

import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.schemas.Namespace;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.function.BooleanSupplier;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.common.TopicPartitionInfo;

/** Three brokers, a registry, two coordinators and some clients, and what can be asked of them. */
final class Site {
  /** How long recovery may take, on however busy a machine, before it counts as never. */
  static final Duration PATIENCE = Duration.ofMinutes(5);

  private static final String MAIN = "io.fencelog.coordinator.cli.Main";

  final Network network = new Network();
  final Registry registry = new Registry();
  final List<Node> brokers = new ArrayList<>();
  final List<Node> coordinators = new ArrayList<>();
  final List<Node> clients = new ArrayList<>();
  final List<String> problems = new CopyOnWriteArrayList<>();
  final History history;
  final Cluster cluster;
  final Admin admin;

  private final Path folder;
  private final String servers;

  Site(Path folder, History history, List<String> serveOptions) throws IOException {
    this.folder = folder;
    this.history = history;
    var hosts = List.of(network.addHost(), network.addHost(), network.addHost());
    servers = hosts.stream().map(h -> h.address() + ":" + Broker.PORT).collect(joining(","));
    String voters =
        hosts.stream()
            .map(h -> "%d@%s:%d".formatted(hosts.indexOf(h), h.address(), Broker.CONTROLLER_PORT))
            .collect(joining(","));
    for (Network.Host host : hosts) {
      String id = String.valueOf(brokers.size());
      String data = folder.resolve("data/broker" + id).toString();
      brokers.add(
          server(
              "broker" + id,
              host,
              List.of(Broker.class.getName(), data, id, host.address(), voters)));
    }
    for (String name : List.of("coordinator0", "coordinator1")) {
      var serve = new ArrayList<>(verb("serve"));
      serve.addAll(List.of("--state-dir", stateFolder(name).toString()));
      serve.addAll(serveOptions);
      coordinators.add(server(name, network.addHost(), serve));
    }
    cluster = new Cluster(Map.of("bootstrap.servers", servers), Namespace.DEFAULT);
    admin = cluster.admin();
  }

  private Node server(String name, Network.Host host, List<String> arguments) {
    return new Node(
        name, host, folder, start -> arguments, line -> say("%s: %s", name, line), problems::add);
  }

  void addClient(long seed, int contenders, int pauseMs) throws IOException {
    String name = "client" + clients.size();
    clients.add(
        new Node(
            name,
            network.addHost(),
            folder,
            start ->
                Stream.of(
                        Worker.class.getName(),
                        servers,
                        name + "-" + start,
                        seed + start,
                        contenders,
                        pauseMs)
                    .map(String::valueOf)
                    .toList(),
            line -> history.add(History.parse(line)),
            problems::add));
  }

  void start() throws IOException, InterruptedException {
    say("starting three brokers, two coordinators and %d client processes", clients.size());
    registry.start();
    brokers.forEach(Node::start);
    await("the brokers to start", () -> brokers.stream().allMatch(Node::ready));
    if (!run("init", "--replication-factor", "3")) {
      throw new IllegalStateException("init failed");
    }
    coordinators.forEach(Node::start);
    await("the coordinators to start", () -> coordinators.stream().allMatch(Node::ready));
    clients.forEach(Node::start);
    awaitWhole();
  }

  /** Runs a verb of the command line, and says whether it succeeded. */
  boolean run(String verb, String... options) throws IOException, InterruptedException {
    var arguments = new ArrayList<>(verb(verb));
    arguments.addAll(List.of(options));
    return new ProcessBuilder(Node.java(arguments)).inheritIO().start().waitFor() == 0;
  }

  private List<String> verb(String verb) {
    return List.of(
        MAIN,
        verb,
        "--bootstrap-server=" + servers,
        "--schema-registry=" + Registry.URL,
        // On a busy machine, loading Kafka's classes can use up a shorter time.
        "--property=default.api.timeout.ms=60000");
  }

  Path stateFolder(String coordinator) {
    return folder.resolve("data").resolve(coordinator);
  }

  List<Node> nodes() {
    return Stream.of(clients, coordinators, brokers).flatMap(List::stream).toList();
  }

  /** The coordinator to which the group has given the log, if Kafka can say. */
  Optional<Node> active() {
    String group = cluster.applicationId();
    try {
      return cluster
          .await(admin.describeConsumerGroups(List.of(group)).all())
          .get(group)
          .members()
          .stream()
          .filter(member -> !member.assignment().topicPartitions().isEmpty())
          .flatMap(m -> coordinators.stream().filter(c -> m.host().endsWith(c.host.address())))
          .findFirst();
    } catch (OperatorException e) {
      return Optional.empty();
    }
  }

  /** The log's one partition, if Kafka can say. */
  Optional<TopicPartitionInfo> log() {
    try {
      return cluster
          .describe(admin, cluster.namespace().commands())
          .map(t -> t.partitions().get(0));
    } catch (OperatorException e) {
      return Optional.empty();
    }
  }

  Optional<Node> leader() {
    return log()
        .map(TopicPartitionInfo::leader)
        .filter(l -> l.id() >= 0)
        .map(l -> brokers.get(l.id()));
  }

  void awaitReplicas() throws InterruptedException {
    await(
        "the log to have three replicas in sync",
        () ->
            brokers.stream().allMatch(Node::ready)
                && log().filter(log -> log.isr().size() == 3).isPresent());
  }

  void awaitWrite() throws InterruptedException {
    long now = System.nanoTime();
    await("a write to be acknowledged", () -> !history.writesSince(now).isEmpty());
  }

  /** Waits until every process is up, and every client has had a new write acknowledged. */
  void awaitWhole() throws InterruptedException {
    for (Node node : nodes()) {
      await(node.name + " to be ready", node::ready);
    }
    awaitReplicas();
    long now = System.nanoTime();
    for (Node client : clients) {
      await(
          client.name + " to write",
          () -> history.writesSince(now).stream().anyMatch(op -> op.id().startsWith(client.name)));
    }
  }

  static void await(String what, BooleanSupplier condition) throws InterruptedException {
    long start = System.nanoTime();
    while (!condition.getAsBoolean()) {
      if (System.nanoTime() - start > PATIENCE.toNanos()) {
        throw new IllegalStateException(
            "waited %d minutes for %s".formatted(PATIENCE.toMinutes(), what));
      }
      Thread.sleep(500);
    }
  }

  @SuppressWarnings({"AnnotateFormatMethod", "JavaTimeDefaultTimeZone"}) // As in the logs.
  static void say(String format, Object... arguments) {
    System.out.printf("%tT %s%n", LocalTime.now(), format.formatted(arguments));
  }
}
