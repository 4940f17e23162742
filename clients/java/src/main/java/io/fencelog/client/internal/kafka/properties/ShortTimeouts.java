package io.fencelog.client.internal.kafka.properties;

import java.util.HashMap;
import java.util.Map;

/**
 * Defaults for failing over between brokers. A broker that froze or lost power does not close its
 * connections, so a client looks for the new leader only after a timeout. Kafka's default of 30 s
 * would outlast a lease at the default TTL.
 *
 * <p>The reconnect backoff must exceed the 0.1 to 1 s after which a client asks for metadata again.
 * Otherwise it is connecting to the frozen broker by then, and asks that broker.
 */
public final class ShortTimeouts {
  private static final Map<String, Object> DEFAULTS =
      Map.of(
          "request.timeout.ms", 5_000,
          "socket.connection.setup.timeout.ms", 5_000,
          "socket.connection.setup.timeout.max.ms", 5_000,
          "reconnect.backoff.ms", 250,
          "reconnect.backoff.max.ms", 1_500);

  private ShortTimeouts() {}

  /** Returns a mutable copy of the properties, with a default for each that they do not set. */
  public static Map<String, Object> under(Map<String, ?> properties) {
    var merged = new HashMap<>(DEFAULTS);
    merged.putAll(properties);
    return merged;
  }
}
