package io.fencelog.client.internal.http;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.NANOSECONDS;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Refusals;
import io.fencelog.client.internal.TicketLostException;
import java.time.Duration;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import org.jspecify.annotations.Nullable;
import org.slf4j.LoggerFactory;

/**
 * The requests that carry one command, and what their responses mean. Most commands take one. An
 * acquire that waits takes a series of short polls under the same ticket, each sent when the last
 * has ended without a decision.
 */
final class CommandRequests {
  /** How much sooner than this client the log may find that a wait is over. */
  private static final long CLOCK_SLACK_MS = 50;

  /** How long a waiter keeps its place without a sign of life. */
  private static final Duration LAPSE = Duration.ofSeconds(10);

  final CompletableFuture<Answer> answer = new CompletableFuture<>();
  private final HttpApi api;
  private final @Nullable LeaseWatch watch;
  private final CommandRoute route;
  private final Command command;
  private final Call call;
  private final long start = System.nanoTime();
  private volatile Future<?> latestRequest = answer;

  /** The call's timeout and the command's wait run from now. */
  CommandRequests(
      HttpApi api, @Nullable LeaseWatch watch, CommandRoute route, Command command, Call call) {
    this.api = api;
    this.watch = watch;
    this.route = route;
    this.command = command;
    this.call = call;
  }

  void sendFirst() {
    send(false);
  }

  /** Ends the open request, if any, once the answer is no longer wanted. */
  void hangUp() {
    latestRequest.cancel(false);
  }

  /** Sends a request. If {@code polled}, an earlier one has ended without a decision. */
  private void send(boolean polled) {
    if (answer.isDone()) {
      return;
    }
    long sentAt = System.nanoTime();
    CompletableFuture<HttpResponse> pendingResponse = api.send(request(polled));
    latestRequest = pendingResponse;
    if (answer.isDone()) {
      pendingResponse.cancel(false);
    }
    // The next command in line starts when this one ends. If a long line fails at once, as on a
    // close, doing that on one stack would overflow it.
    Executor executor = pendingResponse.isDone() ? Server::inBackground : Runnable::run;
    var unused =
        pendingResponse.whenCompleteAsync(
            (response, error) -> {
              try {
                if (error == null && response.body().containsKey("pending")) {
                  warnIfLapsed(sentAt);
                  send(true);
                } else if (error == null) {
                  answer.complete(interpret(response, polled));
                } else {
                  answer.completeExceptionally(error);
                }
              } catch (RuntimeException e) {
                answer.completeExceptionally(e);
              }
            },
            executor);
  }

  private HttpRequest request(boolean polled) {
    Duration left = call.timeout().minusNanos(System.nanoTime() - start);
    if (route == CommandRoute.ACQUIRE) {
      // End just before the lease keeper's own deadline, whose error cannot say what went wrong.
      long beyondWaitMs = left.toMillis() - Math.max(0, waitLeftMs());
      left = left.minusMillis(Math.max(0, Math.min(beyondWaitMs / 5, 250)));
    }
    Map<String, Object> fields = CommandRoute.request(command);
    if (polled) {
      fields.put("waitMs", Math.max(1, waitLeftMs()));
    }
    return route.isQuery()
        ? HttpRequest.get(route.segment(), fields, left)
        : HttpRequest.post(route.segment(), fields, polled ? null : call.idempotencyKey(), left)
            .inShortPolls();
  }

  private long waitLeftMs() {
    return requireNonNullElse(command.getWaitMs(), 0L)
        - NANOSECONDS.toMillis(System.nanoTime() - start);
  }

  /** A poll under a lapsed ticket joins the queue again, and its answer does not say so. */
  private void warnIfLapsed(long polledAt) {
    boolean hasPlace =
        command.getResource() != null || command.getKind() == CommandKind.ACQUIRE_ALL;
    if (hasPlace && System.nanoTime() - polledAt > LAPSE.toNanos()) {
      LoggerFactory.getLogger(HttpTransport.class)
          .warn(
              "The wait for {} was interrupted, and may have lost its place in the queue",
              Refusals.subject(command));
    }
  }

  private Answer interpret(HttpResponse response, boolean polled) {
    if (response.refused("UNAUTHENTICATED")) {
      throw new HttpFailure(response.body());
    }
    // A server that takes short polls never withdraws a ticket, so only its owner can have.
    if (polled && endedBy("RELEASED", response)) {
      return Answer.refusal(Code.HELD, null);
    }
    if (hasLostTicket(response, polled)) {
      throw new TicketLostException();
    }
    Outcome outcome;
    try {
      outcome = route.outcome(response);
    } catch (IllegalArgumentException e) {
      throw api.servers.current().notFencelog(String.valueOf(e.getMessage()));
    }
    if (watch != null) {
      watch.answered(command, outcome);
    }
    return new Answer(outcome, -1, response.repeat(), response.ok() ? null : response.body());
  }

  /** Whether an acquire's ticket ended between two requests, so that it needs a new one. */
  private boolean hasLostTicket(HttpResponse response, boolean polled) {
    boolean heldEarly = response.refused("HELD") && waitLeftMs() > CLOCK_SLACK_MS;
    // A second grant under the caller's own key would break the promise that it takes effect once.
    boolean mayBeGrantedAgain = call.idempotencyKey() == null;
    if (polled) {
      return heldEarly || (mayBeGrantedAgain && endedBy("EXPIRED", response));
    }
    return route == CommandRoute.ACQUIRE
        && response.repeat()
        && mayBeGrantedAgain
        && (heldEarly || response.refused("LEASE_ENDED"));
  }

  private static boolean endedBy(String cause, HttpResponse response) {
    return response.refused("LEASE_ENDED") && cause.equals(response.body().get("cause"));
  }
}
