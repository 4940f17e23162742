package io.fencelog.coordinator.cli.cluster;

import io.fencelog.coordinator.cli.Main;
import io.fencelog.coordinator.cli.OptionVariables;
import io.fencelog.coordinator.cli.cluster.PropertiesFile.Line;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.RegistryClient;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.function.Consumer;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Model.CommandSpec;
import picocli.CommandLine.Option;
import picocli.CommandLine.ParameterException;
import picocli.CommandLine.Spec;
import picocli.CommandLine.TypeConversionException;

/**
 * The options with which an operator's command finds its namespace. A dedicated flag overrides
 * {@code --property}, which overrides the variables, which override the {@code --command-config}
 * file.
 */
public final class ClusterOptions {
  private static final String VARIABLE = OptionVariables.PREFIX + "PROPERTY";
  private static final Pattern NEXT_PROPERTY = Pattern.compile("^[^\"']*[,; ][a-z]+(\\.[a-z]+)+=");

  @SuppressWarnings("NullAway.Init") // Picocli sets it.
  @Spec
  CommandSpec mixin;

  @Option(
      names = "--bootstrap-server",
      paramLabel = "HOST:PORT",
      description = "Kafka's brokers, comma-separated. Default: 127.0.0.1:9092.")
  @Nullable String bootstrapServer;

  @Option(
      names = "--namespace",
      paramLabel = "NAME",
      split = ",",
      converter = NamespaceConverter.class,
      description = "The prefix of the topics. init and serve take several. Default: fencelog.")
  List<Namespace> namespaces = List.of(Namespace.DEFAULT);

  @Option(
      names = "--command-config",
      paramLabel = "FILE",
      description = "A properties file for the Kafka and schema registry clients.")
  @Nullable Path commandConfig;

  @Option(
      names = "--property",
      paramLabel = "KEY=VALUE",
      description = "One more such property. May be repeated.")
  Map<String, String> properties = new LinkedHashMap<>();

  @Option(
      names = "--schema-registry",
      paramLabel = "URL",
      description = "A Confluent-compatible registry to use instead of the built-in one.")
  @Nullable String schemaRegistry;

  private @Nullable Map<String, Object> prepared;

  public Cluster cluster() {
    if (namespaces.size() > 1) {
      throw usage("this verb works on one namespace, and --namespace gives " + namespaces);
    }
    return clusters().get(0);
  }

  public List<Cluster> clusters() {
    if (namespaces.isEmpty() || Set.copyOf(namespaces).size() < namespaces.size()) {
      throw usage("--namespace must name each namespace once, and gives " + namespaces);
    }
    if (prepared == null) {
      prepared = prepare(LoggerFactory.getLogger(Main.class)::warn);
    }
    Map<String, Object> common = prepared;
    return namespaces.stream().map(namespace -> new Cluster(common, namespace)).toList();
  }

  private ParameterException usage(String message) {
    return new ParameterException(mixin.findOption("--property").command().commandLine(), message);
  }

  Map<String, Object> prepare(Consumer<String> warnings) {
    // An option knows its verb, however deeply this mixin is nested.
    CommandSpec verb = mixin.findOption("--property").command();
    var all = new OperatorProperties();
    if (commandConfig != null) {
      all.addAll(PropertiesFile.read(commandConfig));
    }
    OptionVariables environment = OptionVariables.of(verb);
    environment.get(VARIABLE).ifPresent(text -> all.addAll(parseVariable(text)));
    properties.forEach((name, value) -> all.add("--property", name, value));
    if (bootstrapServer != null && wins("--bootstrap-server", "bootstrap.servers", environment)) {
      all.add("--bootstrap-server", "bootstrap.servers", bootstrapServer);
    }
    if (schemaRegistry != null && wins("--schema-registry", RegistryClient.URL, environment)) {
      all.add("--schema-registry", RegistryClient.URL, schemaRegistry);
    }
    return all.prepare(verb.name().matches("serve|doctor"), warnings);
  }

  /** An option that came from a variable yields to a {@code --property} flag. */
  private boolean wins(String option, String property, OptionVariables environment) {
    return !(environment.supplied(option) && properties.containsKey(property));
  }

  private static List<Line> parseVariable(String text) {
    List<Line> lines = PropertiesFile.parse(VARIABLE, text);
    for (Line line : lines) {
      // Commas cannot separate properties, because many values are lists.
      if (line.value().isEmpty()
          ? !text.contains("=")
          : NEXT_PROPERTY.matcher(line.value()).find()) {
        throw new OperatorException(line.origin() + ": write one KEY=VALUE on each line");
      }
    }
    return lines;
  }

  public static final class NamespaceConverter implements ITypeConverter<Namespace> {
    @Override
    public Namespace convert(String name) {
      try {
        return new Namespace(name);
      } catch (IllegalArgumentException e) {
        throw new TypeConversionException(String.valueOf(e.getMessage()));
      }
    }
  }
}
