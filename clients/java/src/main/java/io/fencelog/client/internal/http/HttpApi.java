package io.fencelog.client.internal.http;

import io.fencelog.client.internal.Alarms;
import java.time.Duration;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Future;

/** Makes calls of the HTTP API, each with its retries and failover. Thread-safe. */
public final class HttpApi implements AutoCloseable {
  /** On an answer: whether the instance is {@code active} or a {@code standby}. */
  public static final String ROLE_HEADER = "Fencelog-Role";

  final Servers servers;
  final Duration connectTimeout;
  private final Set<RetryingCall> open = ConcurrentHashMap.newKeySet();
  private final Alarms timer = new Alarms("fencelog-http-timer");
  private volatile boolean reached;

  /**
   * Connects to nothing yet.
   *
   * @param connectTimeout how long a call tries while no server has ever been reached. A tool keeps
   *     it short, because a wrong address is then likelier than a restart
   */
  public HttpApi(Servers servers, Duration connectTimeout) {
    this.servers = servers;
    this.connectTimeout = connectTimeout;
  }

  public Servers servers() {
    return servers;
  }

  /** Whether a connection was ever made. If not, nothing can have taken effect. */
  public boolean reached() {
    return reached;
  }

  /**
   * Starts a call, and never blocks. A refusal is a response. The future fails with {@link
   * UnavailableException} if no decision came in time, or with an {@link HttpFailure}. Cancelling
   * it hangs up.
   */
  public CompletableFuture<HttpResponse> send(HttpRequest request) {
    var exchange = new RetryingCall(this, request);
    open.add(exchange);
    var unused = exchange.result.whenComplete((response, error) -> open.remove(exchange));
    if (timer.isClosed()) {
      exchange.abandon();
    } else {
      exchange.start();
    }
    return exchange.result;
  }

  /** As {@link #send}, but waits for the response. An interrupt hangs up. */
  public HttpResponse call(HttpRequest request) throws InterruptedException {
    CompletableFuture<HttpResponse> response = send(request);
    try {
      return response.get();
    } catch (ExecutionException e) {
      throw e.getCause() instanceof RuntimeException known ? known : new IllegalStateException(e);
    } finally {
      response.cancel(false);
    }
  }

  /** Hangs up on the calls that are open, and fails them. */
  @Override
  public void close() {
    timer.close();
    open.forEach(RetryingCall::abandon);
  }

  void connected() {
    reached = true;
  }

  Future<?> schedule(long delayNanos, Runnable task) {
    return timer.set(delayNanos, task);
  }
}
