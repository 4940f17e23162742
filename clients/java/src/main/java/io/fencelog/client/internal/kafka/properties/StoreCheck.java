package io.fencelog.client.internal.kafka.properties;

import java.io.File;
import java.util.HashMap;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.kafka.common.KafkaException;
import org.apache.kafka.common.config.ConfigDef;
import org.apache.kafka.common.security.ssl.DefaultSslEngineFactory;

/** Opens the trust store and the key store one at a time, to say which of them is at fault. */
final class StoreCheck {
  static final String NO_FILE =
      "names no file that this user can read. A relative path starts at the working directory, ~"
          + " is not expanded, and a Windows path needs / or doubled backslashes";

  private StoreCheck() {}

  static void run(Draft properties) {
    if (!properties.usesTls()) {
      Stream.of("ssl.truststore.location", "ssl.keystore.location", "ssl.ca.location")
          .filter(name -> !properties.text(name).isEmpty())
          .forEach(
              name ->
                  properties.warn(name, "is ignored unless security.protocol is SSL or SASL_SSL"));
    } else if (!properties.has("ssl.engine.factory.class")
        && !properties.has("security.providers")) {
      open(properties, "ssl.trust", "certificates");
      open(properties, "ssl.key", "key");
    }
  }

  /** Opens a store with only the settings whose names start with {@code stem}. */
  @SuppressWarnings("UnusedException")
  private static void open(Draft properties, String stem, String inline) {
    String store = stem + "store.";
    String location = store + "location";
    Optional<String> name = Stream.of(location, store + inline).filter(properties::has).findFirst();
    if (name.isEmpty()) {
      return;
    }
    // Kafka would log a stack trace. A store that is no file, as with PKCS #11, may name /dev/null.
    var file = new File(properties.text(location));
    if (properties.has(location) && (file.isDirectory() || !file.canRead())) {
      throw properties.badValue(location, NO_FILE);
    }
    var settings = new HashMap<String, Object>();
    properties.names().stream()
        .filter(each -> each.startsWith(stem))
        .forEach(each -> settings.put(each, properties.value(each)));
    try (var factory = new DefaultSslEngineFactory()) {
      factory.configure(new ConfigDef().withClientSslSupport().parse(settings));
    } catch (KafkaException e) {
      throw properties.badValue(
          Stream.of(store + "password", "ssl.key.password", store + "type")
              .filter(settings::containsKey)
              .filter(each -> PasteMistake.in(properties.text(each)).isPresent())
              .findFirst()
              .orElse(name.get()),
          "cannot be opened: check the password, and that %stype says which of JKS, PKCS12 and PEM it is"
              .formatted(store));
    }
  }
}
