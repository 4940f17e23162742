package io.fencelog.cli;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.client.internal.Threads;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.net.UnknownHostException;
import java.security.cert.CertificateException;
import java.time.Duration;
import java.util.UUID;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.FutureTask;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.TimeoutException;
import javax.net.ssl.SSLException;
import org.jspecify.annotations.Nullable;

/** Calls a server, and repeats a call unchanged while its outcome is unknown. Thread-safe. */
final class Api {
  /** The default time to try for an answer, which is long enough for a failover to a standby. */
  private static final Duration DEFAULT_TIMEOUT = Duration.ofSeconds(20);

  /**
   * The default time to try for a first connection. It is short, because if nothing listens, a
   * wrong address is likelier than a restart.
   */
  private static final Duration DEFAULT_CONNECT_TIMEOUT = Duration.ofSeconds(2);

  /**
   * A server's decision.
   *
   * @param repeat whether the request may have reached the server before
   */
  record Response(boolean ok, Json body, boolean repeat) {
    Json orThrow() {
      if (!ok) {
        throw Failure.refused(body);
      }
      return body;
    }

    boolean refused(String code) {
      return !ok && code.equals(body.text("code"));
    }
  }

  private final Server server;
  private final Duration timeout;
  private final Duration connectTimeout;
  private volatile boolean reached;

  Api(Server server, @Nullable Duration timeout) {
    this.server = server;
    this.timeout = requireNonNullElse(timeout, DEFAULT_TIMEOUT);
    this.connectTimeout = requireNonNullElse(timeout, DEFAULT_CONNECT_TIMEOUT);
  }

  /** A request id or ticket. */
  static String newId() {
    return UUID.randomUUID().toString();
  }

  Server server() {
    return server;
  }

  Duration timeout() {
    return timeout;
  }

  /** Whether a connection was ever made. If not, nothing can have taken effect. */
  boolean reached() {
    return reached;
  }

  Response get(String verb, Json query) {
    return new Exchange("/v1/" + verb + query.query(), null, "", timeout).complete();
  }

  Response post(String verb, Json body, String requestId) {
    return post(verb, body, requestId, timeout);
  }

  Response post(String verb, Json body, String requestId, Duration patience) {
    byte[] bytes = body.toString().getBytes(UTF_8);
    return new Exchange("/v1/" + verb, bytes, requestId, patience).complete();
  }

  /**
   * Reads a response. One that leaves the outcome unknown, such as a gateway's error, is thrown as
   * an IOException.
   */
  Response read(HttpURLConnection connection, boolean retried) throws IOException {
    int status = connection.getResponseCode();
    byte[] bytes;
    try (InputStream in =
        status < 400 ? connection.getInputStream() : connection.getErrorStream()) {
      bytes = in == null ? new byte[0] : in.readAllBytes();
    }
    if (status < 0 || bytes.length < connection.getContentLengthLong()) {
      throw new IOException("the answer was cut short");
    }
    Json body;
    try {
      body = Json.parse(bytes);
    } catch (IOException e) {
      body = null;
    }
    if (status >= 500 || status == 408 || status == 429) {
      String plain = "HTTP status " + status;
      throw new RetryLater(
          body == null ? plain : body.text("detail", plain),
          connection.getHeaderField("Retry-After"));
    }
    if (body == null
        || (status != 200 && body.text("code") == null)
        || "UNKNOWN_ROUTE".equals(body.text("code"))) {
      throw new Failure(
          Exit.FAILED,
          server.url()
              + " does not answer as Fencelog does (HTTP status "
              + status
              + "); check --url or FENCELOG_URL");
    }
    boolean replayed = "true".equals(connection.getHeaderField("Idempotent-Replayed"));
    return new Response(status == 200, body, retried || replayed);
  }

  /** Throws if trying again cannot help, and otherwise says what went wrong. */
  String explain(IOException e) {
    String message = String.valueOf(e.getMessage());
    if (e instanceof SSLException && e.getCause() instanceof CertificateException) {
      throw noTls(message + "; for a private CA, set FENCELOG_CA_FILE");
    }
    if (e instanceof SSLException && message.contains("unrecognized SSL message")) {
      throw noTls(message + "; if the server has no TLS, use http://");
    }
    // A TLS port closes the connection on plain HTTP. A server that crashes looks the same, so this
    // error is still retried.
    if (server.url().startsWith("http:") && message.startsWith("Unexpected end of file")) {
      return "it hung up; if the server has TLS, use https://";
    }
    return e instanceof UnknownHostException ? "unknown host" : message;
  }

  private Failure noTls(String why) {
    return new Failure(Exit.FAILED, "no TLS connection to " + server.url() + ": " + why);
  }

  /** One call, with its retries. */
  private final class Exchange {
    private final String path;
    private final byte @Nullable [] body;
    private final String requestId;
    private final Duration patience;
    private final long start = System.nanoTime();
    private volatile boolean sent;
    private volatile String trouble = "timed out";

    Exchange(String path, byte @Nullable [] body, String requestId, Duration patience) {
      this.path = path;
      this.body = body;
      this.requestId = requestId;
      this.patience = patience;
    }

    /**
     * Runs the call and waits for its response. The call runs on another thread, because neither a
     * DNS look-up nor a socket write has a timeout.
     */
    Response complete() {
      var task = new FutureTask<>(this::persist);
      Threads.named("fencelog-http").newThread(task).start();
      try {
        return task.get(patience.toMillis(), MILLISECONDS);
      } catch (ExecutionException e) {
        throw e.getCause() instanceof Failure failure ? failure : new IllegalStateException(e);
      } catch (TimeoutException e) {
        throw unavailable();
      } catch (InterruptedException e) {
        Thread.currentThread().interrupt();
        throw unavailable();
      } finally {
        task.cancel(true);
      }
    }

    private Response persist() throws InterruptedException {
      for (long pauseMs = 100; ; pauseMs = Math.min(2 * pauseMs, 1_000)) {
        long leastMs;
        try {
          return attempt();
        } catch (IOException e) {
          trouble = explain(e);
          // Renewals ignore Retry-After, because the lease could expire meanwhile, and the next try
          // may reach another instance.
          leastMs = path.equals("/v1/renew") ? 0 : RetryLater.pauseMs(e);
        }
        if (!reached && elapsed().compareTo(connectTimeout) >= 0) {
          throw unavailable();
        }
        Thread.sleep(Math.max(leastMs, ThreadLocalRandom.current().nextLong(pauseMs / 2, pauseMs)));
      }
    }

    private Response attempt() throws IOException {
      boolean retried = sent;
      HttpURLConnection connection = server.open(path, patience.minus(elapsed()).plusSeconds(1));
      if (body != null) {
        connection.setDoOutput(true);
        connection.setRequestProperty("Content-Type", "application/json");
        connection.setRequestProperty("Idempotency-Key", requestId);
      }
      connection.connect();
      reached = true;
      sent = true;
      if (body != null) {
        try (OutputStream out = connection.getOutputStream()) {
          out.write(body);
        }
      }
      return read(connection, retried);
    }

    private Duration elapsed() {
      return Duration.ofNanos(System.nanoTime() - start);
    }

    private Failure unavailable() {
      String where = server.url() + " (" + trouble + ")";
      return new Failure(
          Exit.UNAVAILABLE,
          sent
              ? "no decision from " + where
              : "cannot reach " + where + "; start `fencelog dev`, or set --url or FENCELOG_URL");
    }
  }
}
