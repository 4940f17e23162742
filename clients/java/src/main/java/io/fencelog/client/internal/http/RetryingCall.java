package io.fencelog.client.internal.http;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.MILLISECONDS;
import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.client.UnavailableException;
import java.io.IOException;
import java.io.OutputStream;
import java.net.HttpURLConnection;
import java.time.Duration;
import java.util.HashMap;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.StringJoiner;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ThreadLocalRandom;
import org.jspecify.annotations.Nullable;

/**
 * One call, from its first try to its decision. Every try is the same request under the same
 * idempotency key, so the call takes effect once however many servers see it.
 *
 * <p>A try that fails moves on to the next server at once, but returns to a server only after a
 * pause. A server that stays silent is not hung up on: the call is also sent to the next, and the
 * first decision wins. Hanging up would make a 0.1.0 server withdraw an acquire when it wakes.
 *
 * <p>The result is completed outside this object's lock, because its dependents take other locks.
 */
final class RetryingCall {
  /** A server answers 503 by itself well within this time, unless the request is a wait. */
  private static final Duration READ_TIMEOUT = Duration.ofSeconds(20);

  /** Short enough to ask again before a waiter lapses, if a poll is silently dropped. */
  private static final Duration POLL_TIMEOUT = Duration.ofSeconds(5);

  private static final long SILENCE = SECONDS.toNanos(2);

  /** Short enough to reach the next server before a waiter lapses. */
  private static final long SILENCE_IN_A_WAIT = SECONDS.toNanos(4);

  /** This call's dealings with one server. */
  private static final class Tries {
    boolean open;
    @Nullable HttpURLConnection connection;
    long startedAt;
    long notBefore = System.nanoTime();
    long backOffMs = 100;
    String trouble = "timed out";
    boolean hopeless;
    volatile boolean takesShortPolls;
  }

  final CompletableFuture<HttpResponse> result = new CompletableFuture<>();
  private final HttpApi api;
  private final Servers servers;
  private final HttpRequest request;
  private final long start = System.nanoTime();
  private final Map<Server, Tries> tries = new LinkedHashMap<>();
  private @Nullable Future<?> nextStep;
  private boolean sent;

  /** The server of the open try that this call is counting on, even if other calls have left it. */
  private @Nullable Server watched;

  RetryingCall(HttpApi api, HttpRequest request) {
    this.api = api;
    this.servers = api.servers;
    this.request = request;
  }

  void start() {
    Future<?> deadline = api.schedule(request.timeout().toNanos(), this::giveUp);
    var unused =
        result.whenComplete(
            (response, error) -> {
              deadline.cancel(false);
              finish(error != null);
            });
    step();
  }

  void abandon() {
    result.completeExceptionally(
        new UnavailableException("no answer, so the outcome is unknown: the client was closed"));
  }

  /** Sends the request to the server in use, or watches the try that is open there. */
  private synchronized void step() {
    if (result.isDone()) {
      return;
    }
    Server server = watched == null ? servers.current() : watched;
    Tries here = tries.computeIfAbsent(server, unused -> new Tries());
    long now = System.nanoTime();
    if (!here.open && now - here.notBefore < 0) {
      // With several servers, look again soon, since other calls may find one that works.
      stepAfter(Math.min(here.notBefore - now, SILENCE));
      return;
    }
    if (!here.open) {
      here.open = true;
      here.startedAt = now;
      server.executor(request.lane()).execute(() -> attempt(server, here));
    }
    if (servers.size() > 1) {
      watch(server, Math.min(now - here.startedAt, server.silentNanos()));
    }
  }

  private void watch(Server server, long silent) {
    boolean waits = request.lane() == HttpRequest.Lane.WAIT;
    // A renewal's timeout is at most its TTL, so a short lease moves on in time too.
    long limit = waits ? SILENCE_IN_A_WAIT : Math.min(SILENCE, request.timeout().toNanos() / 5);
    watched = silent < limit ? server : null;
    if (watched == null) {
      servers.leave(server);
      Tries next = tries.get(servers.current());
      stepAfter(next != null && next.open ? limit / 4 : 0);
      return;
    }
    // A 0.1.0 server takes no short polls, so its silence may be only the wait.
    if (waits && silent >= limit * 5 / 8) {
      server.probe();
    }
    stepAfter(Math.min(limit - silent, limit / (waits ? 8 : 4)));
  }

  private void stepAfter(long nanos) {
    if (nextStep != null) {
      nextStep.cancel(false);
    }
    nextStep = api.schedule(nanos, this::step);
  }

  private void attempt(Server server, Tries here) {
    try {
      try {
        if (!result.isDone()) {
          HttpResponse response = exchange(server, here);
          stayIfUndecided(server);
          if (!result.complete(response) && request.isAcquire() && response.ok()) {
            releaseIfUnwanted(response.body());
          }
        }
      } catch (IOException e) {
        failed(server, here, server.explain(e), e);
      }
    } catch (HttpFailure e) {
      if (isHopelessEverywhere(here)) {
        result.completeExceptionally(e);
      } else {
        failed(server, here, String.valueOf(e.getMessage()), e);
      }
    } catch (RuntimeException e) {
      result.completeExceptionally(new UnavailableException("the call failed: " + e, e));
    }
  }

  private HttpResponse exchange(Server server, Tries here) throws IOException {
    boolean waits = request.lane() == HttpRequest.Lane.WAIT;
    // A 0.1.0 server answers only when the wait is over, and withdraws a waiter that hangs up.
    if (request.shortPoll() && server.takesShortPolls()) {
      here.takesShortPolls = true;
    }
    Duration ofWait = here.takesShortPolls ? POLL_TIMEOUT : request.timeout().plusSeconds(1);
    HttpURLConnection connection = server.open(request.target(), waits ? ofWait : READ_TIMEOUT);
    byte[] body = request.body() == null ? null : request.body().getBytes(UTF_8);
    if (body != null) {
      connection.setDoOutput(true);
      connection.setRequestProperty("Content-Type", "application/json");
      connection.setRequestProperty("Idempotency-Key", request.idempotencyKey());
      if (waits && !here.takesShortPolls && System.getProperty("http.proxyHost") == null) {
        // The JDK silently repeats a POST whose connection broke, unless it is streamed. A waiter
        // must know of a repeat, since with 0.1.0 the break has cost it its ticket. But a streamed
        // request cannot answer a proxy's demand for a password.
        connection.setFixedLengthStreamingMode(body.length);
      }
      if (request.shortPoll() && (waits || servers.size() > 1)) {
        connection.setRequestProperty("Prefer", "wait=2");
      }
    }
    connection.connect();
    api.connected();
    boolean retried;
    synchronized (this) {
      if (result.isDone()) {
        connection.disconnect();
        throw new IOException("the call is over");
      }
      here.connection = connection;
      retried = sent;
      sent = true;
    }
    if (body != null) {
      try (OutputStream out = connection.getOutputStream()) {
        out.write(body);
      }
    }
    Future<?> check =
        waits && request.shortPoll() && !here.takesShortPolls
            ? api.schedule(
                POLL_TIMEOUT.toNanos(),
                () -> Server.inBackground(() -> hangUpIfDropped(server, here, connection)))
            : CompletableFuture.allOf();
    try {
      HttpResponse response = server.read(connection, retried);
      servers.answeredBy(server);
      return response;
    } finally {
      check.cancel(false);
      synchronized (this) {
        here.connection = null;
      }
    }
  }

  /** A server that names its role would have ended the poll by now, so the network has lost it. */
  private void hangUpIfDropped(Server server, Tries here, HttpURLConnection connection) {
    if (server.askRole() != null) {
      synchronized (this) {
        if (connection.equals(here.connection)) {
          here.takesShortPolls = true;
          Server.hangUp(connection);
        }
      }
    }
  }

  /** While every server is silent, calls move round them all. The first to answer ends that. */
  private synchronized void stayIfUndecided(Server answered) {
    if (!result.isDone() && tries.size() > 1) {
      servers.stayWith(answered);
    }
  }

  /**
   * Releases a grant that came after the call's decision, unless it is the same grant. A server
   * that wakes from a pause may have queued the waiter again, under a ticket of its own.
   */
  private void releaseIfUnwanted(Map<String, Object> grant) {
    HttpResponse decided = result.isCompletedExceptionally() ? null : result.join();
    // After a short poll, the late grant may be the very one that a later poll has got.
    boolean undecided =
        decided == null || decided.body().containsKey("pending") || grant.containsKey("pending");
    if (decided != null
        && !undecided
        && !Objects.equals(decided.body().get("token"), grant.get("token"))) {
      var lease = new HashMap<>(grant);
      lease.keySet().retainAll(List.of("resource", "resources", "token"));
      var unused = api.send(HttpRequest.post("release", lease, null, READ_TIMEOUT));
    }
  }

  private void failed(Server server, Tries here, String trouble, Exception cause) {
    boolean triedAll;
    synchronized (this) {
      if (result.isDone()) {
        return;
      }
      here.open = false;
      watched = server.equals(watched) ? null : watched;
      here.trouble = trouble;
      long pauseMs = ThreadLocalRandom.current().nextLong(here.backOffMs / 2, here.backOffMs);
      here.backOffMs = Math.min(2 * here.backOffMs, 1_000);
      // Renewals ignore Retry-After, because the lease could expire meanwhile.
      if (request.lane() != HttpRequest.Lane.RENEWAL) {
        pauseMs = Math.max(pauseMs, RetryLater.pauseMs(cause));
      }
      here.notBefore = System.nanoTime() + MILLISECONDS.toNanos(pauseMs);
      servers.leave(server);
      triedAll = tries.size() == servers.size();
      stepAfter(0);
    }
    if (triedAll && !api.reached() && System.nanoTime() - start >= api.connectTimeout.toNanos()) {
      giveUp();
    }
  }

  private synchronized boolean isHopelessEverywhere(Tries here) {
    here.hopeless = true;
    return tries.values().stream().filter(each -> each.hopeless).count() == servers.size();
  }

  private void giveUp() {
    var where = new StringJoiner(" or ");
    boolean unknown;
    synchronized (this) {
      tries.forEach((server, here) -> where.add(server.url + " (" + here.trouble + ")"));
      unknown = sent;
    }
    String message = (unknown ? "no decision from " : "cannot reach ") + where;
    result.completeExceptionally(
        api.reached()
            ? new UnavailableException(message)
            : new HttpFailure(HttpFailure.Kind.UNREACHABLE, message));
  }

  private synchronized void finish(boolean hangUp) {
    if (nextStep != null) {
      nextStep.cancel(false);
    }
    for (Tries here : tries.values()) {
      if (hangUp && here.connection != null) {
        Server.hangUp(here.connection);
      }
    }
  }
}
