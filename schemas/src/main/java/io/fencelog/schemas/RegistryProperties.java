package io.fencelog.schemas;

import java.net.URI;
import java.net.URISyntaxException;
import java.util.Arrays;
import java.util.Collection;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.stream.Collectors;
import javax.net.ssl.SSLSocketFactory;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;

/** Reads Confluent's client properties. No message quotes a value, since it may be a secret. */
final class RegistryProperties {
  private static final String PREFIX = "schema.registry.";

  private final Map<String, ?> properties;

  RegistryProperties(Map<String, ?> properties) {
    this.properties = new HashMap<>(properties);
  }

  /** A property that is not blank, under its name with or without the prefix. */
  Optional<String> get(String name) {
    return exactly(PREFIX + name).or(() -> exactly(name));
  }

  Optional<String> exactly(String name) {
    return Optional.<Object>ofNullable(properties.get(name))
        .map(RegistryProperties::text)
        .filter(text -> !text.isEmpty());
  }

  private static String text(Object value) {
    if (value instanceof Collection<?> items) {
      return items.stream().map(String::valueOf).collect(Collectors.joining(","));
    }
    return (value instanceof Password password ? password.value() : value.toString()).strip();
  }

  String require(String name) {
    return get(name).orElseThrow(() -> new ConfigException(name + " is not set"));
  }

  int millis(String name, int fallback) {
    Object value = get(name).orElse(String.valueOf(fallback));
    int millis = (Integer) ConfigDef.parseType(name, value, ConfigDef.Type.INT);
    ConfigDef.Range.atLeast(0).ensureValid(name, millis);
    return millis;
  }

  List<URI> urls(String name) {
    return Arrays.stream(require(name).split(",", -1)).map(url -> url(name, url.strip())).toList();
  }

  private static URI url(String name, String text) {
    var invalid =
        new ConfigException(name + " must be URLs like http://host:8081, comma-separated");
    try {
      var url = new URI(text);
      if (url.getHost() == null
          || url.getPort() > 65_535
          || !("http".equals(url.getScheme()) || "https".equals(url.getScheme()))) {
        throw invalid;
      }
      return url;
    } catch (URISyntaxException e) {
      throw invalid;
    }
  }

  /**
   * A socket factory built from the {@code schema.registry.ssl.*} properties, if there are any. The
   * {@code ssl.*} properties without that prefix are for the brokers, and are ignored.
   */
  Optional<SSLSocketFactory> tls() {
    var tls = new HashMap<String, Object>();
    properties.forEach(
        (name, value) -> {
          if (name.startsWith(PREFIX + "ssl.")) {
            tls.put(name.substring(PREFIX.length()), value);
          }
        });
    if (tls.isEmpty()) {
      return Optional.empty();
    }
    try (var factory = new DefaultSslEngineFactory()) {
      factory.configure(new ConfigDef().withClientSslSupport().parse(tls));
      return Optional.of(factory.sslContext().getSocketFactory());
    }
  }

  /**
   * Whether to verify host names. As in Kafka, only an empty endpoint identification algorithm
   * turns that off.
   */
  boolean verifiesHostNames() {
    String name = PREFIX + "ssl.endpoint.identification.algorithm";
    return properties.get(name) == null || exactly(name).isPresent();
  }
}
