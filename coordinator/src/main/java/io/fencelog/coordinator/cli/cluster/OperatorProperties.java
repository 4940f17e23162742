package io.fencelog.coordinator.cli.cluster;

import io.fencelog.client.FencelogException;
import io.fencelog.client.internal.kafka.properties.ConfigProviders;
import io.fencelog.client.internal.kafka.properties.KafkaProperties;
import io.fencelog.coordinator.cli.cluster.PropertiesFile.Line;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.streams.ReservedProperties;
import io.fencelog.schemas.RegistryClient;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import org.apache.kafka.common.KafkaException;

/** The operator's properties from all sources. Each problem is reported with its file and line. */
final class OperatorProperties {
  private final Map<String, Line> lines = new LinkedHashMap<>();

  /** Adds properties, over any earlier ones of the same names. */
  void addAll(List<Line> more) {
    more.forEach(line -> lines.put(line.name(), line));
  }

  void add(String origin, String name, String value) {
    lines.put(name, new Line(origin, name, value, false));
  }

  /**
   * Resolves, translates and checks the properties.
   *
   * @param forCoordinator whether to warn, too, of settings that matter only to a coordinator
   */
  Map<String, Object> prepare(boolean forCoordinator, Consumer<String> warnings) {
    var found = new HashMap<String, String>();
    BiConsumer<String, String> note = found::putIfAbsent;
    var given = new HashMap<String, Object>();
    lines.forEach((name, line) -> given.put(name, line.value()));
    Map<String, Object> prepared;
    try {
      Map<String, Object> kept =
          ReservedProperties.strip(
              ConfigProviders.resolve(given), forCoordinator ? note : (name, message) -> {});
      prepared = KafkaProperties.prepare(kept, note);
    } catch (FencelogException e) {
      String message = String.valueOf(e.getMessage());
      throw new OperatorException(located(subject(message), message), e);
    }
    checkRegistry(prepared, note);
    lines.forEach(
        (name, line) -> {
          if (found.containsKey(name)) {
            warnings.accept(located(name, found.get(name)));
          } else if (line.lostBackslash()) {
            warnings.accept(located(name, "a backslash starts an escape, so write it twice"));
          }
        });
    prepared.putIfAbsent("bootstrap.servers", "127.0.0.1:9092");
    return prepared;
  }

  /** This only warns, because most verbs never call the registry. Those that do fail next. */
  private void checkRegistry(Map<String, Object> prepared, BiConsumer<String, String> note) {
    try {
      if (prepared.containsKey(RegistryClient.URL)) {
        var unused = new RegistryClient(prepared);
      }
    } catch (KafkaException e) {
      String message = String.valueOf(e.getMessage());
      note.accept(
          lines.containsKey(subject(message)) ? subject(message) : RegistryClient.URL,
          "the schema registry cannot be used: " + message);
    }
  }

  /** A message about a property starts with its name. */
  private static String subject(String message) {
    return message.split(" ", 2)[0];
  }

  private String located(String name, String message) {
    Line line = lines.get(name);
    return (line == null ? "" : line.origin() + ": ")
        + message
        + (message.endsWith(KafkaProperties.NOT_ON_CLASS_PATH)
            ? ": set FENCELOG_CLASSPATH to its jar, or to FOLDER/* for a folder of jars"
            : "");
  }
}
