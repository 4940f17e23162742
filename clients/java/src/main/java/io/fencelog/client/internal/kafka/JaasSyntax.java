package io.fencelog.client.internal.kafka;

import java.util.Map;
import org.apache.kafka.common.config.ConfigException;
import org.apache.kafka.common.config.SaslConfigs;
import org.apache.kafka.common.config.types.Password;
import org.apache.kafka.common.security.JaasContext;

/**
 * Finds a syntax error in {@code sasl.jaas.config} before a Kafka client does. Kafka's own message
 * quotes the word that it could not parse, which is often part of the password.
 */
public final class JaasSyntax {
  private JaasSyntax() {}

  /** Throws a {@link ConfigException} that quotes nothing of the value, and has no cause. */
  @SuppressWarnings("UnusedException")
  public static void check(Map<String, ?> properties) {
    Object value = properties.get(SaslConfigs.SASL_JAAS_CONFIG);
    // Kafka ignores the value under any other protocol.
    String protocol = String.valueOf(properties.get("security.protocol"));
    if (value == null || !protocol.matches("(?i)\\s*SASL_.*")) {
      return;
    }
    Password text = value instanceof Password given ? given : new Password(value.toString());
    try {
      JaasContext.loadClientContext(Map.of(SaslConfigs.SASL_JAAS_CONFIG, text));
    } catch (IllegalArgumentException e) {
      throw new ConfigException(
          "sasl.jaas.config must be one login module that Kafka allows, in the form: MODULE required"
              + " username=\"...\" password=\"...\"; with a backslash before each quote or backslash"
              + " within a value (doubled in a properties file)");
    }
  }
}
