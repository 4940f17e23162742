package io.fencelog.client;

import io.fencelog.coordinator.compatibility.Released;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Map;
import org.junit.jupiter.api.Test;

/** A properties file that was written for a release must keep its meaning. */
class PropertiesCompatibilityTest {
  @Test
  void theNamesAndDefaults() throws IOException {
    var facts = new ArrayList<String>();
    ClientOptions.KAFKA_NAMES.forEach(name -> facts.add(name + " is taken over Kafka"));
    ClientOptions.HTTP_NAMES.forEach(name -> facts.add(name + " is taken over HTTP"));
    ClientOptions defaults = ClientOptions.from(Map.of());
    Map.of(
            "fencelog.namespace", defaults.namespace().name(),
            "fencelog.principal", defaults.call().principal(),
            "fencelog.timeout.ms", defaults.call().timeout().toMillis(),
            "fencelog.connect.timeout.ms", defaults.connectTimeout().toMillis())
        .forEach((name, value) -> facts.add(name + " defaults to '" + value + "'"));
    Released.assertStillTrue("properties.txt", facts);
  }
}
