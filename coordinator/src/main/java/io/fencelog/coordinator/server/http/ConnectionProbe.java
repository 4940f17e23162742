package io.fencelog.coordinator.server.http;

import io.javalin.http.Context;
import java.io.IOException;
import java.util.function.BooleanSupplier;
import org.eclipse.jetty.ee10.servlet.ServletContextRequest;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.BufferUtil;

/**
 * Detects that a caller has disconnected while its request waits for a response. Jetty does not
 * read the socket during that time, so it would notice only when a write failed. Thread-safe.
 */
public final class ConnectionProbe {
  private final EndPoint socket;
  private final BooleanSupplier keyIsValid;
  private boolean hungUp;
  private boolean spoiled;
  private boolean returned;

  public ConnectionProbe(Context context) {
    this(
        ServletContextRequest.getServletContextRequest(context.req()),
        Authenticator.authorizer(context));
  }

  public ConnectionProbe(Request request, Authorizer authorizer) {
    socket = request.getConnectionMetaData().getConnection().getEndPoint();
    keyIsValid = authorizer.valid();
  }

  /** Whether the caller has hung up. It never waits. */
  public synchronized boolean isDead() {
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

  public boolean keyIsValid() {
    return keyIsValid.getAsBoolean();
  }

  /** Stops probing and returns the socket to Jetty. Call this before sending the response. */
  public synchronized void giveBack(Response response) {
    returned = true;
    if (spoiled) {
      // A probe consumed the start of a pipelined request. Closing the connection makes the client
      // send that request again, as HTTP specifies.
      response.getHeaders().put(HttpHeader.CONNECTION, "close");
    }
  }

  public EndPoint socket() {
    return socket;
  }
}
