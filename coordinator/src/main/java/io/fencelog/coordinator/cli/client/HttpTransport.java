package io.fencelog.coordinator.cli.client;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.client.FencelogException;
import io.fencelog.client.UnavailableException;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.Threads;
import io.fencelog.client.internal.Transport;
import io.fencelog.coordinator.cli.Exit;
import java.util.Arrays;
import java.util.List;
import java.util.Locale;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.Executor;
import java.util.concurrent.Executors;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** Carries the commands that keep a lease (acquire, renew, release) over HTTP. */
final class HttpTransport implements Transport {
  private final Api api;
  private final Executor threads = Executors.newCachedThreadPool(Threads.named("fencelog-send"));
  private final List<Consumer<Outcome>> listeners = new CopyOnWriteArrayList<>();

  HttpTransport(Api api) {
    this.api = api;
  }

  @Override
  public CompletableFuture<Answer> send(Command command, Call call) {
    return CompletableFuture.supplyAsync(() -> exchange(command, call), threads);
  }

  @Override
  public void onNotice(Consumer<Outcome> listener) {
    listeners.add(listener);
  }

  /** Turns the event of a lease being taken away into a notice, which HTTP otherwise lacks. */
  void listenForEnd(String resource, long token) {
    var events = new EventStream(api, "events", new Json().with("prefix", resource), note -> {});
    threads.execute(
        () -> {
          try {
            events.follow(event -> !announceEnd(event, resource, token));
          } catch (Failure | InterruptedException ignored) {
            // The key may not read events, say. The next renewal brings the news instead.
          }
        });
  }

  private boolean announceEnd(Json event, String resource, long token) {
    if (!List.of("REVOKED", "TRANSFERRED").contains(event.text("kind", ""))
        || !resource.equals(event.text("resource"))
        || event.required("token") != token) {
      return false;
    }
    Outcome notice = outcome(OutcomeKind.ENDED, event);
    listeners.forEach(listener -> listener.accept(notice));
    return true;
  }

  private Answer exchange(Command command, Call call) {
    Json body =
        new Json()
            .with("resource", command.getResource())
            .with("ticket", command.getTicket())
            .with("token", command.getToken())
            .with("holder", command.getHolder())
            .with("ttlMs", command.getTtlMs())
            .with("graceMs", command.getGraceMs())
            .with("waitMs", command.getWaitMs())
            .with("maxHoldMs", command.getMaxHoldMs());
    String verb = command.getKind().name().toLowerCase(Locale.ROOT);
    String id = call.idempotencyKey() == null ? Api.newId() : call.idempotencyKey();
    try {
      Api.Response response = api.post(verb, body, id, call.timeout());
      return new Answer(outcome(kind(command, response), response.body()), -1, response.repeat());
    } catch (Failure failure) {
      throw failure.exit() == Exit.UNAVAILABLE && api.reached()
          ? new UnavailableException(failure.getMessage(), failure)
          : new FencelogException(failure.getMessage(), failure);
    }
  }

  private static OutcomeKind kind(Command command, Api.Response response) {
    if (response.refused("UNAUTHENTICATED")) {
      throw Failure.refused(response.body());
    }
    if (!response.ok()) {
      return OutcomeKind.REFUSED;
    }
    if (command.getKind() == CommandKind.RELEASE) {
      return OutcomeKind.RELEASED;
    }
    if (command.getKind() == CommandKind.RENEW && response.body().number("token") == null) {
      return OutcomeKind.QUEUED;
    }
    List.of("token", "remainingMs", "ttlMs", "graceMs").forEach(response.body()::required);
    return command.getKind() == CommandKind.RENEW ? OutcomeKind.RENEWED : OutcomeKind.GRANTED;
  }

  private static Outcome outcome(OutcomeKind kind, Json body) {
    var outcome = new Outcome();
    outcome.setKind(kind);
    outcome.setResource(body.text("resource"));
    outcome.setToken(body.number("token"));
    outcome.setHolder(body.text("holder"));
    outcome.setRemainingMs(body.number("remainingMs"));
    outcome.setTtlMs(body.number("ttlMs"));
    outcome.setGraceMs(body.number("graceMs"));
    outcome.setMessage(body.text("detail"));
    outcome.setReason(body.text("reason"));
    outcome.setCode(named(Code.values(), body.text("code")));
    outcome.setCause(named(Cause.values(), body.text("cause")));
    return outcome;
  }

  private static <E extends Enum<E>> @Nullable E named(E[] values, @Nullable String name) {
    return Arrays.stream(values).filter(value -> value.name().equals(name)).findAny().orElse(null);
  }
}
