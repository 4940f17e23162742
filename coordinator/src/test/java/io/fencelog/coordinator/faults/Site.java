package io.fencelog.coordinator.faults;

import static java.util.stream.Collectors.joining;

import io.fencelog.avro.Write;
import io.fencelog.client.Fencelog;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.WireSchema;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.LocalTime;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiConsumer;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Predicate;
import java.util.function.UnaryOperator;
import java.util.stream.Stream;
import org.apache.kafka.clients.admin.Admin;
import org.apache.kafka.clients.admin.AlterConfigOp;
import org.apache.kafka.clients.admin.AlterConfigOp.OpType;
import org.apache.kafka.clients.admin.Config;
import org.apache.kafka.clients.admin.ConfigEntry;
import org.apache.kafka.common.TopicPartitionInfo;
import org.apache.kafka.common.config.ConfigResource;

/** Three brokers, a registry, two coordinators and some clients, and what can be asked of them. */
final class Site {
  /** How long recovery may take, on however busy a machine, before it counts as never. */
  static final Duration PATIENCE = Duration.ofMinutes(5);

  private static final String STATE = "state";
  private static final int HTTP_PORT = 7411;
  private static final String MAIN = "io.fencelog.coordinator.cli.Main";

  final Network network = new Network();
  final Registry registry = new Registry();
  final List<Node> brokers = new ArrayList<>();
  final List<Node> coordinators = new ArrayList<>();
  final List<Node> javaClients = new ArrayList<>();
  final List<Node> pythonClients = new ArrayList<>();
  final List<String> problems = new CopyOnWriteArrayList<>();
  final History history;
  final Cluster cluster;
  final Admin admin;

  private final Path folder;
  private final String servers;
  private final AtomicInteger serial = new AtomicInteger();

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
      String data = data("broker" + id).toString();
      brokers.add(
          server(
              "broker" + id,
              host,
              List.of(Broker.class.getName(), data, id, host.address(), voters)));
    }
    cluster = new Cluster(Map.of("bootstrap.servers", servers), Namespace.DEFAULT);
    admin = cluster.admin();
    for (String name : List.of("coordinator0", "coordinator1")) {
      Network.Host host = network.addHost();
      var serve = new ArrayList<>(verb(cluster, "serve"));
      serve.addAll(List.of("--state-dir", data(name).resolve(STATE).toString()));
      serve.addAll(List.of("--host=" + host.address(), "--port=" + HTTP_PORT, "--allow-anonymous"));
      serve.addAll(serveOptions);
      coordinators.add(server(name, host, serve));
    }
  }

  private Node server(String name, Network.Host host, List<String> arguments) {
    return new Node(
        name,
        host,
        folder,
        start -> Node.java(arguments),
        line -> say("%s: %s", name, line),
        this::report);
  }

  void addJavaClient(long seed, int contenders, int pauseMs) throws IOException {
    var program = Node.java(List.of(Worker.class.getName(), servers));
    javaClients.add(client("java" + javaClients.size(), program, seed, contenders, pauseMs));
  }

  /** It has the URLs of both coordinators, with this one's first. */
  void addPythonClient(Node coordinator, long seed, int contenders, int pauseMs)
      throws IOException {
    String urls = url(coordinator) + "," + url(otherThan(coordinator));
    String worker = System.getProperty("faults.worker");
    var program = List.of("env", "no_proxy=*", "python3", worker, urls);
    pythonClients.add(client("python" + pythonClients.size(), program, seed, contenders, pauseMs));
  }

  static String url(Node coordinator) {
    return "http://%s:%d".formatted(coordinator.host.address(), HTTP_PORT);
  }

  private Node client(String name, List<String> program, long seed, int contenders, int pauseMs)
      throws IOException {
    return new Node(
        name,
        network.addHost(),
        folder,
        start ->
            Stream.concat(
                    program.stream(),
                    Stream.of(name + "-" + start, seed + start, contenders, pauseMs))
                .map(String::valueOf)
                .toList(),
        line -> history.add(History.parse(line)),
        this::report);
  }

  /** Gives each coordinator a disk of its own, which only this run's processes see. */
  void mountDisks() {
    for (Node coordinator : coordinators) {
      Network.shell(
          "mkdir '%1$s'; mount -t tmpfs -o size=2g disk '%1$s'".formatted(disk(coordinator)));
    }
  }

  void start() throws IOException, InterruptedException {
    say("starting three brokers, two coordinators and %d client processes", clients().size());
    registry.start();
    brokers.forEach(Node::start);
    await("the brokers to start", () -> brokers.stream().allMatch(Node::ready));
    run(cluster, "init", "--replication-factor", "3");
    coordinators.forEach(Node::start);
    await("the coordinators to start", () -> coordinators.stream().allMatch(Node::ready));
    clients().forEach(Node::start);
    awaitWhole();
  }

  /** Runs a verb of the command line, which must succeed, and returns what it printed. */
  String run(Cluster on, String verb, String... options) throws IOException, InterruptedException {
    try (Tool tool = launch(on, verb, options)) {
      return tool.requireSuccess();
    }
  }

  Tool launch(Cluster on, String verb, String... options) throws IOException {
    return launch(List.of(), on, verb, options);
  }

  Tool launch(List<String> javaOptions, Cluster on, String verb, String... options)
      throws IOException {
    var arguments =
        Stream.of(javaOptions, verb(on, verb), List.of(options)).flatMap(List::stream).toList();
    return new Tool(
        Node.java(arguments),
        folder.resolve("%s-%d.log".formatted(verb, serial.incrementAndGet())));
  }

  private List<String> verb(Cluster on, String verb) {
    return List.of(
        MAIN,
        verb,
        "--bootstrap-server=" + servers,
        "--namespace=" + on.namespace(),
        "--schema-registry=" + Registry.URL,
        // On a busy machine, loading Kafka's classes can use up a shorter time.
        "--property=default.api.timeout.ms=60000");
  }

  /** A client that outlasts any fault. */
  static Fencelog connect(Cluster cluster) {
    var properties = new HashMap<>(cluster.properties());
    properties.put("fencelog.namespace", cluster.namespace().name());
    properties.put("fencelog.timeout.ms", PATIENCE.toMillis());
    properties.put("fencelog.connect.timeout.ms", PATIENCE.toMillis());
    return Fencelog.connect(properties);
  }

  /** An unused namespace on the same brokers. */
  Cluster newNamespace(String prefix) {
    return new Cluster(cluster.properties(), new Namespace(prefix + serial.incrementAndGet()));
  }

  void deleteTopics(Cluster of) throws InterruptedException {
    cluster.await(admin.deleteTopics(topics(of)).all());
    await("the topics of " + of + " to go", () -> topics(of).isEmpty());
  }

  private List<String> topics(Cluster of) {
    return cluster.await(admin.listTopics().names()).stream()
        .filter(topic -> topic.startsWith(of.namespace() + "."))
        .toList();
  }

  /** Changes a topic's settings, and returns what changes them back. */
  Runnable configure(String topic, Map<String, String> settings) {
    var resource = new ConfigResource(ConfigResource.Type.TOPIC, topic);
    Config before = cluster.await(admin.describeConfigs(List.of(resource)).all()).get(resource);
    Consumer<UnaryOperator<String>> set =
        values -> {
          var changes =
              settings.keySet().stream()
                  .map(
                      key -> new AlterConfigOp(new ConfigEntry(key, values.apply(key)), OpType.SET))
                  .toList();
          cluster.await(admin.incrementalAlterConfigs(Map.of(resource, changes)).all());
        };
    set.accept(settings::get);
    return () -> set.accept(key -> before.get(key).value());
  }

  /** Visits the history's part of the writes topic, with offsets, up to a write that ends it. */
  void readWrites(Predicate<Write> end, BiConsumer<Long, Write> visitor) {
    try (var reader = new TopicReader(cluster, cluster.namespace().writes())) {
      reader.range(0, Long.MAX_VALUE);
      while (true) {
        var record = reader.next();
        Write write = WireSchema.WRITE.unframeAnyVersion(record.value());
        if (end.test(write)) {
          return;
        }
        if (!write.getResource().equals(FullDisk.BALLAST)) {
          visitor.accept(record.offset(), write);
        }
      }
    }
  }

  /** A place for files that are deleted after the run. */
  Path data(String name) {
    return folder.resolve("data").resolve(name);
  }

  Path backup() {
    return data("backup");
  }

  Path disk(Node coordinator) {
    return data(coordinator.name);
  }

  Path stateFolder(Node coordinator) {
    return disk(coordinator).resolve(STATE);
  }

  List<Node> clients() {
    return Stream.concat(javaClients.stream(), pythonClients.stream()).toList();
  }

  List<Node> servers() {
    return Stream.concat(coordinators.stream(), brokers.stream()).toList();
  }

  List<Node> nodes() {
    return Stream.concat(clients().stream(), servers().stream()).toList();
  }

  Node otherThan(Node coordinator) {
    return coordinators.get(1 - coordinators.indexOf(coordinator));
  }

  Node awaitActive() throws InterruptedException {
    var found = new ArrayList<Node>();
    await("an active coordinator", () -> active().map(found::add).isPresent());
    return found.get(0);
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
    for (Node client : clients()) {
      await(
          client.name + " to write",
          () -> history.writesSince(now).stream().anyMatch(op -> op.id().startsWith(client.name)));
    }
  }

  /** Fails the run, which goes on to judge its history. */
  void report(String problem) {
    say("problem: %s", problem);
    problems.add(problem);
  }

  static void require(boolean holds, String otherwise) {
    if (!holds) {
      throw new IllegalStateException(otherwise);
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
