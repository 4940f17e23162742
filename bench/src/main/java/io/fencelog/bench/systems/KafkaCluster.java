package io.fencelog.bench.systems;

import static io.fencelog.bench.process.Site.LOOPBACK;
import static java.util.stream.Collectors.joining;

import io.fencelog.bench.process.Server;
import io.fencelog.bench.process.Site;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import org.apache.kafka.common.Uuid;

/**
 * Apache Kafka's own server, from the jars that Fencelog ships. Each node is a process that is both
 * broker and KRaft controller, and that syncs as the broker of {@code fencelog dev} does.
 */
record KafkaCluster(List<Server> brokers, String bootstrapServers) {
  static KafkaCluster start(Site site, int size) {
    List<Integer> ports = Site.freePorts(2 * size);
    List<String> addresses = ports.stream().map(port -> LOOPBACK + ":" + port).toList();
    String voters =
        IntStream.range(0, size)
            .mapToObj(i -> i + "@" + addresses.get(size + i))
            .collect(joining(","));
    String clusterId = Uuid.randomUuid().toString();
    List<String> files = new ArrayList<>();
    for (int i = 0; i < size; i++) {
      String name = "kafka-" + i;
      List<String> settings =
          List.of(
              "process.roles=broker,controller",
              "node.id=" + i,
              "log.dirs=" + site.folder(name).resolve("data"),
              "listeners=PLAINTEXT://"
                  + addresses.get(i)
                  + ",CONTROLLER://"
                  + addresses.get(size + i),
              "controller.listener.names=CONTROLLER",
              "controller.quorum.voters=" + voters,
              "log.flush.interval.messages=1",
              "offsets.topic.num.partitions=1",
              "transaction.state.log.num.partitions=1");
      String file = site.write(name, "server.properties", settings).toString();
      site.run(name, java("kafka.tools.StorageTool", "format", "-t", clusterId, "-c", file));
      files.add(file);
    }
    List<Server> brokers =
        files.stream()
            .map(file -> site.start("kafka", Map.of(), java("kafka.Kafka", file)))
            .toList();
    // A broker says this once the controller has unfenced it, so that it can be given replicas.
    brokers.forEach(broker -> broker.awaitOutput("Kafka Server started"));
    return new KafkaCluster(brokers, String.join(",", addresses.subList(0, size)));
  }

  /** With the heap and collector of Kafka's own start script. */
  private static List<String> java(String... arguments) {
    Stream<String> java =
        Stream.of(
            Site.javaTool("java"),
            "-Xms1g",
            "-Xmx1g",
            "-XX:+UseG1GC",
            "-Dlogback.configurationFile=" + Programs.ROOT.resolve("bench/kafka-logback.xml"),
            "-cp",
            Programs.ROOT.resolve("coordinator/target/lib") + "/*");
    return Stream.concat(java, Stream.of(arguments)).toList();
  }
}
