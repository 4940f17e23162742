package io.fencelog.coordinator.http;

import io.javalin.http.Context;
import java.io.IOException;
import java.util.function.BooleanSupplier;
import org.eclipse.jetty.ee10.servlet.ServletContextRequest;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.util.BufferUtil;

/**
 * The connection of a request that has been read, and whose answer takes long. Jetty does not look
 * at the socket meanwhile, so it would notice a hang-up only when a write failed. Thread-safe.
 */
final class ConnectionProbe {
  private final EndPoint socket;
  private final BooleanSupplier keyIsValid;
  private boolean hungUp;
  private boolean spoiled;
  private boolean returned;

  ConnectionProbe(Context context) {
    socket =
        ServletContextRequest.getServletContextRequest(context.req())
            .getConnectionMetaData()
            .getConnection()
            .getEndPoint();
    keyIsValid = Authenticator.validity(context);
  }

  /** Whether the caller has hung up. It never waits. */
  synchronized boolean isDead() {
    if (!hungUp && !returned) {
      try {
        int read = socket.fill(BufferUtil.allocate(256));
        hungUp = read < 0;
        spoiled |= read > 0;
      } catch (IOException e) {
        hungUp = true;
      }
    }
    return hungUp;
  }

  boolean keyIsValid() {
    return keyIsValid.getAsBoolean();
  }

  /** Leaves the socket to Jetty again, before the answer is sent. */
  synchronized void giveBack(Context context) {
    returned = true;
    if (spoiled) {
      // The start of a pipelined request was read. HTTP has its sender try again after a close.
      context.header("Connection", "close");
    }
  }

  EndPoint socket() {
    return socket;
  }
}
