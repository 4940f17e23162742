package io.fencelog.client.internal.kafka;

import static org.assertj.core.api.Assertions.assertThatCode;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.util.Map;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.plain.PlainLoginModule;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class JaasSyntaxTest {
  private static final String START =
      PlainLoginModule.class.getName() + " required username=\"a\" ";

  @ParameterizedTest
  @ValueSource(
      strings = {
        "password=\"x\"hunter\";",
        "password=x hunter;",
        "password=\"x\"; hunter hunter",
        "password=\"hunter\"",
        "\"hunter\";"
      })
  void aSlipIsReportedWithoutTheValue(String rest) {
    assertThatThrownBy(() -> check("sasl_ssl", START + rest))
        .isInstanceOf(ConfigException.class)
        .hasMessageStartingWith("sasl.jaas.config must be")
        .hasMessageNotContaining("hunter")
        .hasNoCause();
  }

  @Test
  void whatKafkaAcceptsOrIgnoresPasses() {
    assertThatCode(
            () -> {
              check("SASL_SSL", START + "password=\"x\\\"y\";");
              check("SASL_PLAINTEXT", new Password(START + "password=\"x\";"));
              check("SSL", "");
            })
        .doesNotThrowAnyException();
  }

  private static void check(String protocol, Object jaas) {
    JaasSyntax.check(Map.of("security.protocol", protocol, "sasl.jaas.config", jaas));
  }
}
