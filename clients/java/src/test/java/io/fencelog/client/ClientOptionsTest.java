package io.fencelog.client;

import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatIllegalArgumentException;

import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.Properties;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class ClientOptionsTest {
  @Test
  void readsAFileSavedOnWindowsWithDefaultsBehindIt() throws IOException {
    var defaults = new Properties();
    defaults.setProperty("fencelog.principal", "billing");
    var properties = new Properties(defaults);
    properties.load(
        new ByteArrayInputStream("\uFEFFfencelog.namespace = jobs \r\n".getBytes(UTF_8)));
    properties.put("fencelog.timeout.ms", 500);

    var options = ClientOptions.from(ClientOptions.flatten(properties));

    assertThat(options.namespace().name()).isEqualTo("jobs");
    assertThat(options.call().principal()).isEqualTo("billing");
    assertThat(options.call().timeout()).isEqualTo(Duration.ofMillis(500));
  }

  @Test
  void aMisspeltPropertyIsNotIgnored() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Fencelog.connect(Map.of("fencelog.namspace", "jobs")))
        .withMessageContaining("unknown property 'fencelog.namspace'");
  }

  @ParameterizedTest
  @CsvSource({
    "fencelog.namespace, jobs, cannot be given with fencelog.url",
    "bootstrap.servers, localhost:9092, cannot be given with fencelog.url",
    "fencelog.url, 'http://127.0.0.1:1,', a URL must be",
    "fencelog.url, http://user:secret@127.0.0.1:1, a URL must be",
    "fencelog.key, a secret, the API key has spaces",
    "fencelog.ca.file, missing.pem, fencelog.ca.file must name"
  })
  void aBadPropertyForHttpIsNamed(String name, String value, String message) {
    var properties = new HashMap<>(Map.of("fencelog.url", "http://127.0.0.1:1"));
    properties.put(name, value);
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Fencelog.connect(properties))
        .withMessageContaining(message)
        .withMessageNotContaining("secret");
  }

  @Test
  void theBrokersAreRequired() {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> Fencelog.connect(new Properties()))
        .withMessageContaining("bootstrap.servers");
  }

  @ParameterizedTest
  @ValueSource(strings = {"", "0", "-1", "30s", "600001", "99999999999999999999"})
  void aBadTimeoutIsNamed(String timeout) {
    assertThatIllegalArgumentException()
        .isThrownBy(() -> ClientOptions.from(Map.of("fencelog.timeout.ms", timeout)))
        .withMessageStartingWith("fencelog.timeout.ms must be from 1 to 600000");
  }
}
