package io.fencelog.coordinator.server.http.admission;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.fencelog.coordinator.server.http.Authenticator;
import io.fencelog.coordinator.server.http.JsonRoutes;
import io.fencelog.coordinator.server.http.limits.Limits;
import java.util.concurrent.Executor;
import org.eclipse.jetty.http.HttpHeader;
import org.eclipse.jetty.io.EndPoint;
import org.eclipse.jetty.server.Handler;
import org.eclipse.jetty.server.Request;
import org.eclipse.jetty.server.Response;
import org.eclipse.jetty.util.Callback;

/**
 * Admission control. It runs before the routes, so that no caller can use up the memory or the
 * threads that another caller's renewal needs.
 *
 * <p>Each request belongs to a {@link Lane}. It claims room in that lane's budget before its body
 * is read, and keeps it until its response is sent: see {@link RequestPipeline}. While connections
 * are few, a small command is then parsed and sent on the thread that read it, which costs less
 * than a change of threads would. Other urgent requests run on Jetty's threads, ordinary ones queue
 * for a small worker pool, and lists for a single thread, so that they leave CPU time for the
 * thread that decides.
 */
public final class Admission extends Handler.Wrapper {
  /** A renewal waits for the reading thread to get through the other connections' requests. */
  private static final int FEW_CONNECTIONS = 256;

  private final Authenticator authenticator;
  private final Limits limits;
  private final JsonRoutes direct;
  private final Executor workers;
  private final Executor lister;

  /** The budgets bound the queues of both executors. */
  public Admission(
      Authenticator authenticator,
      Limits limits,
      JsonRoutes direct,
      Executor workers,
      Executor lister) {
    this.direct = direct;
    this.authenticator = authenticator;
    this.limits = limits;
    this.workers = workers;
    this.lister = lister;
  }

  @Override
  public InvocationType getInvocationType() {
    return InvocationType.NON_BLOCKING;
  }

  @Override
  public boolean handle(Request request, Response response, Callback callback) {
    Lane lane = Lane.of(requireNonNullElse(request.getHttpURI().getCanonicalPath(), ""));
    Executor executor =
        switch (lane) {
          case URGENT -> request.getComponents().getExecutor();
          case LIST -> lister;
          case ORDINARY, STREAM -> workers;
        };
    String principal = authenticator.principal(request.getHeaders().get(HttpHeader.AUTHORIZATION));
    var permit = new Permit(limits, requireNonNullElse(principal, ""), executor);
    // Without a valid key the answer is 401 whatever the body says, so it is not read.
    boolean hasBody = lane.countsBytes() && principal != null && request.getMethod().equals("POST");
    Callback done = lane == Lane.URGENT ? callback : closingIfCrowded(request, response, callback);
    boolean inline =
        direct.serves(request) && (lane == Lane.URGENT || connections(request) <= FEW_CONNECTIONS);
    new RequestPipeline(request, response, done, lane, permit, requireNonNull(getHandler()), inline)
        .start(hasBody);
    return true;
  }

  /**
   * Turns keep-alive off when connections run short. At its connection limit, the server accepts no
   * new one, not even for a renewal. So from three quarters of the limit on, a connection is closed
   * once its response is written, whether or not the caller has read it.
   */
  private Callback closingIfCrowded(Request request, Response response, Callback callback) {
    var connection = request.getConnectionMetaData();
    if (connections(request) < limits.connections / 4 * 3) {
      return callback;
    }
    response.getHeaders().put(HttpHeader.CONNECTION, "close");
    EndPoint socket = connection.getConnection().getEndPoint();
    Runnable close = socket::close;
    return Callback.from(callback, close);
  }

  private static int connections(Request request) {
    return request.getConnectionMetaData().getConnector().getConnectedEndPoints().size();
  }
}
