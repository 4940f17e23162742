package io.fencelog.bench.systems;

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
 *
 * @param kafka the broker's address
 */
public record DevServer(Site site, Server server, Path data, String kafka, URI url) {
  /** Flags for its Java go after any in FENCELOG_JAVA_OPTS. */
  public static DevServer start(Site site, String javaOptions) {
    Path data = site.folder("fencelog");
    String options = System.getenv().getOrDefault("FENCELOG_JAVA_OPTS", "") + " " + javaOptions;
    Server server =
        site.start(
            "fencelog",
            Map.of("FENCELOG_JAVA_OPTS", options),
            command("dev", "--data=" + data, "--port=0", "--kafka-port=0"));
    Matcher ready = server.awaitOutput("ready: url=(\\S+) kafka=(\\S+) ");
    return new DevServer(site, server, data, ready.group(2), URI.create(ready.group(1)));
  }

  /** A verb for this broker. On a busy machine, a new Java can spend the usual timeout starting. */
  public List<String> verb(String... arguments) {
    List<String> command = new ArrayList<>(command(arguments));
    command.add("--bootstrap-server=" + kafka);
    command.add("--property=default.api.timeout.ms=60000");
    return command;
  }

  private static List<String> command(String... arguments) {
    String launcher = Path.of(System.getProperty("bench.root"), "fencelog").toString();
    return Stream.concat(Stream.of(launcher), Stream.of(arguments)).toList();
  }

  /** The size of one of the namespace's one-partition topics, without its indexes. */
  public long topicBytes(String topic) {
    return Usage.fileBytes(data.resolve("kafka/fencelog." + topic + "-0").toFile(), ".log");
  }
}
