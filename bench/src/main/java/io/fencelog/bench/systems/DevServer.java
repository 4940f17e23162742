package io.fencelog.bench.systems;

import static io.fencelog.bench.systems.Programs.ROOT;

import io.fencelog.bench.process.Server;
import io.fencelog.bench.process.Site;
import io.fencelog.bench.process.Usage;
import java.net.URI;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.regex.Matcher;
import java.util.stream.Stream;

/**
 * {@code fencelog dev} with its defaults: one broker that syncs each record, and one coordinator.
 * Or, if it is replicated, {@code fencelog serve} and a cluster of such brokers.
 *
 * @param kafka the broker's address
 */
public record DevServer(Site site, Server server, Path data, String kafka, URI url) {
  static final String PREVIOUS = "0.1.0";

  /** Flags for its Java go after any in FENCELOG_JAVA_OPTS. */
  public static DevServer start(Site site, String javaOptions) {
    return start(site, "fencelog", ROOT, javaOptions);
  }

  /** Builds the previous release from the repository's history if need be, and starts that. */
  public static DevServer startPrevious(Site site) {
    site.run("release", List.of(ROOT.resolve(".ci/release").toString(), PREVIOUS));
    return start(site, "fencelog-previous", ROOT.resolve("target/releases/" + PREVIOUS), "");
  }

  /** With three brokers, {@code init} chooses three replicas, of which two must be in sync. */
  static DevServer startReplicated(Site site, int brokers) {
    var kafka = KafkaCluster.start(site, brokers);
    String bootstrap = kafka.bootstrapServers();
    site.run("init", verbFor(bootstrap, "init", "--replication-factor=" + brokers));
    Path data = site.folder("fencelog");
    Server coordinator =
        site.start(
            "fencelog",
            Map.of(),
            command(
                ROOT,
                "serve",
                "--bootstrap-server=" + bootstrap,
                "--state-dir=" + data,
                "--port=0"));
    URI url = URI.create(coordinator.awaitOutput("ready: url=(\\S+) ").group(1));
    Server all =
        Server.group(Stream.concat(Stream.of(coordinator), kafka.brokers().stream()).toList());
    return new DevServer(site, all, data, bootstrap, url);
  }

  private static DevServer start(Site site, String name, Path source, String javaOptions) {
    Path data = site.folder(name);
    String options = System.getenv().getOrDefault("FENCELOG_JAVA_OPTS", "") + " " + javaOptions;
    Server server =
        site.start(
            name,
            Map.of("FENCELOG_JAVA_OPTS", options),
            command(source, "dev", "--data=" + data, "--port=0", "--kafka-port=0"));
    Matcher ready = server.awaitOutput("ready: url=(\\S+) kafka=(\\S+) ");
    return new DevServer(site, server, data, ready.group(2), URI.create(ready.group(1)));
  }

  /** A verb for this broker. On a busy machine, a new Java can spend the usual timeout starting. */
  public List<String> verb(String... arguments) {
    return verbFor(kafka, arguments);
  }

  private static List<String> verbFor(String kafka, String... arguments) {
    List<String> command = new ArrayList<>(command(ROOT, arguments));
    command.add("--bootstrap-server=" + kafka);
    command.add("--property=default.api.timeout.ms=60000");
    return command;
  }

  private static List<String> command(Path source, String... arguments) {
    String launcher = source.resolve("fencelog").toString();
    return Stream.concat(Stream.of(launcher), Stream.of(arguments)).toList();
  }

  /** The size of one of the namespace's one-partition topics, without its indexes. */
  public long topicBytes(String topic) {
    return Usage.fileBytes(data.resolve("kafka/fencelog." + topic + "-0").toFile(), ".log");
  }
}
