package io.fencelog.coordinator.server.http;

import static java.util.concurrent.TimeUnit.SECONDS;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.Transport;
import io.fencelog.client.internal.http.CommandRoute;
import io.fencelog.client.internal.http.HttpApi;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.http.admission.Permit;
import io.fencelog.coordinator.server.http.limits.LeaseMemory;
import io.javalin.http.Context;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.BooleanSupplier;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** Sends the routes' commands through the log, without blocking a thread until the reply. */
public final class CommandSender {
  /** Longer than a failover takes. */
  public static final Duration TIMEOUT = Duration.ofSeconds(15);

  private static final Duration PROBE_TIMEOUT = Duration.ofSeconds(3);
  private static final long PROBE_LIFE = SECONDS.toNanos(1);

  private final Transport transport;
  private final BooleanSupplier active;
  private @Nullable CompletableFuture<Long> probe;
  private long probedAt;

  public CommandSender(Transport transport, BooleanSupplier active) {
    this.active = active;
    this.transport = transport;
  }

  public static Call call(Caller caller, @Nullable String idempotencyKey) {
    return new Call(caller.principal(), caller.authenticated(), idempotencyKey, TIMEOUT);
  }

  /**
   * The executor of the request's lane. Routes continue on it, because replies arrive on the
   * transport's thread, which must never block.
   */
  public static Executor executor(Context context) {
    return Permit.of(context).executor;
  }

  /** Runs the rest of a route once its future is done, on one of the server's threads. */
  public static <T> void then(Context context, CompletableFuture<T> future, Consumer<T> rest) {
    thenAsync(
        context,
        future,
        value -> {
          rest.accept(value);
          return CompletableFuture.completedFuture(null);
        });
  }

  /** As {@link #then}, for a continuation that is itself asynchronous. */
  public static <T> void thenAsync(
      Context context, CompletableFuture<T> future, Function<T, CompletableFuture<Void>> rest) {
    Executor executor = executor(context);
    // thenComposeAsync would not move a failure to the executor, so switch threads first.
    context.future(
        () -> future.whenCompleteAsync((value, failure) -> {}, executor).thenCompose(rest));
  }

  /** Refuses an acquire or a transfer if the heap has no room for its leases. */
  public static LeaseMemory.Reservation reserve(
      LeaseMemory memory, Command command, Caller caller) {
    LeaseMemory.Reservation room = memory.reserveLeases(command, caller.principal());
    if (room == null) {
      throw Problem.heapShort();
    }
    return room;
  }

  /** Sends the answer, with a header if it is an idempotent replay. A refusal is thrown. */
  public void respond(JsonCall call, Command command, Answer answer) {
    call.response.getHeaders().put(HttpApi.ROLE_HEADER, role());
    if (answer.repeat() && call.request.getHeaders().contains("Idempotency-Key")) {
      call.response.getHeaders().put("Idempotent-Replayed", "true");
    }
    Outcome outcome = call.authorizer.censor(answer.outcome());
    if (answer.refused()) {
      throw Problem.of(command, outcome);
    }
    call.send(200, new Json().putAll(CommandRoute.response(command, outcome)));
  }

  /** The active instance answers sooner, since its replies need not go through Kafka. */
  public String role() {
    return active.getAsBoolean() ? "active" : "standby";
  }

  public CompletableFuture<Answer> send(Command command, Call call) {
    return transport.send(command, call);
  }

  /** A log position at or after every reply sent so far. Finding it appends a record to the log. */
  public CompletableFuture<Long> now(Duration timeout) {
    return transport
        .send(
            Commands.of(CommandKind.INSPECT, "fencelog/ready"), new Call("", false, null, timeout))
        .thenApply(Answer::position);
  }

  /** As {@link #now}, but callers share the result, so the log gets at most one probe a second. */
  public synchronized CompletableFuture<Long> probe() {
    long time = System.nanoTime();
    if (probe == null || (probe.isDone() && time - probedAt > PROBE_LIFE)) {
      probedAt = time;
      probe = now(PROBE_TIMEOUT);
    }
    return probe.copy();
  }
}
