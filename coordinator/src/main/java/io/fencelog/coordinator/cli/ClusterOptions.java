package io.fencelog.coordinator.cli;

import io.fencelog.client.internal.kafka.JaasSyntax;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.RegistryClient;
import java.nio.file.Path;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;
import picocli.CommandLine.ITypeConverter;
import picocli.CommandLine.Option;
import picocli.CommandLine.TypeConversionException;

/**
 * The options with which an operator's command finds its namespace. A dedicated flag overrides
 * {@code --property}, which overrides the {@code --command-config} file.
 */
final class ClusterOptions {
  private static final String BOOTSTRAP_SERVERS = "bootstrap.servers";

  @Option(
      names = "--bootstrap-server",
      paramLabel = "HOST:PORT",
      description = "Kafka's brokers, comma-separated. Default: 127.0.0.1:9092.")
  @Nullable String bootstrapServer;

  @Option(
      names = "--namespace",
      paramLabel = "NAME",
      converter = NamespaceConverter.class,
      description = "The prefix of the topics. Default: fencelog.")
  Namespace namespace = Namespace.DEFAULT;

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

  Cluster cluster() {
    var all = new HashMap<String, Object>();
    all.put(BOOTSTRAP_SERVERS, "127.0.0.1:9092");
    if (commandConfig != null) {
      all.putAll(PropertiesFile.read(commandConfig));
    }
    all.putAll(properties);
    if (bootstrapServer != null) {
      all.put(BOOTSTRAP_SERVERS, bootstrapServer);
    }
    if (schemaRegistry != null) {
      all.put(RegistryClient.URL, schemaRegistry);
    }
    JaasSyntax.check(all);
    return new Cluster(all, namespace);
  }

  static final class NamespaceConverter implements ITypeConverter<Namespace> {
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
