package io.fencelog.coordinator.server.http;

import io.fencelog.coordinator.server.access.Keys;
import io.fencelog.coordinator.server.http.tls.Tls;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where the server listens, and whom it lets in.
 *
 * @param port 0 for a free one
 * @param keys null to let everyone do everything
 * @param tls null for plain HTTP
 * @param hostNames the DNS names that a server without keys answers to, besides localhost
 */
public record Listener(
    String host, int port, @Nullable Keys keys, @Nullable Tls tls, List<String> hostNames) {
  public Listener {
    hostNames = List.copyOf(hostNames);
  }

  /** Plain HTTP without keys. */
  public static Listener open(String host, int port) {
    return new Listener(host, port, null, null, List.of());
  }
}
