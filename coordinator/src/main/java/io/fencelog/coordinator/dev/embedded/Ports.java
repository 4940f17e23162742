package io.fencelog.coordinator.dev.embedded;

import io.fencelog.coordinator.log.OperatorException;
import java.io.IOException;
import java.net.InetSocketAddress;
import java.net.ServerSocket;
import java.util.Set;
import java.util.concurrent.ConcurrentHashMap;

/** Tests a port before a server binds it, since the server would fail late, with a stack trace. */
public final class Ports {
  public static final String LOOPBACK = "127.0.0.1";

  /** The ports already returned. The system may offer one again before its server has bound it. */
  private static final Set<Integer> HANDED_OUT = ConcurrentHashMap.newKeySet();

  private Ports() {}

  /** A loopback port on which nobody listens. */
  public static int free() {
    while (true) {
      int port = probe(LOOPBACK, 0, "a free port");
      if (HANDED_OUT.add(port)) {
        return port;
      }
    }
  }

  /**
   * Checks that a server could listen on a port.
   *
   * @param purpose what would listen there, for the message
   * @return the port, or a free one in place of 0
   */
  public static int probe(String host, int port, String purpose) {
    try (var socket = new ServerSocket()) {
      socket.bind(new InetSocketAddress(host, port));
      return socket.getLocalPort();
    } catch (IOException e) {
      throw new OperatorException(
          "cannot listen on %s:%s for %s (%s): stop what is using it, or choose another port"
              .formatted(host, port, purpose, e.getMessage()),
          e);
    }
  }
}
