package io.fencelog.cli;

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
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.CopyOnWriteArrayList;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.function.Consumer;

/** Carries a lease holder's commands over HTTP. */
final class HttpTransport implements Transport {
  private final Api api;
  private final ExecutorService threads =
      Executors.newCachedThreadPool(Threads.named("fencelog-send"));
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

  /**
   * Follows the event stream, and emits an ENDED notice if the lease is revoked or transferred,
   * since HTTP has no notices of its own. Cancel the returned future to stop listening.
   */
  Future<?> listenForEnd(List<String> resources, long token) {
    Json query = new Json().with("prefix", sharedPrefix(resources));
    var events = new EventStream(api, "events", query, note -> {});
    return threads.submit(
        () -> {
          try {
            events.follow(event -> !announceEnd(event, resources, token));
          } catch (Failure | InterruptedException ignored) {
            // For example, the API key may not be allowed to read events. The next renewal then
            // finds the loss instead.
          }
        });
  }

  private static String sharedPrefix(List<String> names) {
    String prefix = names.get(0);
    for (String name : names) {
      while (!name.startsWith(prefix)) {
        prefix = prefix.substring(0, prefix.offsetByCodePoints(prefix.length(), -1));
      }
    }
    return prefix;
  }

  private boolean announceEnd(Json event, List<String> resources, long token) {
    if (!List.of("REVOKED", "TRANSFERRED").contains(event.text("kind", ""))
        || !resources.contains(event.text("resource", ""))
        || event.required("token") != token) {
      return false;
    }
    Outcome notice = HttpCommands.outcome(OutcomeKind.ENDED, event);
    listeners.forEach(listener -> listener.accept(notice));
    return true;
  }

  private Answer exchange(Command command, Call call) {
    String verb = HttpCommands.verb(command);
    Json fields = HttpCommands.fields(command);
    String id = call.idempotencyKey() == null ? Api.newId() : call.idempotencyKey();
    boolean query =
        command.getKind() == CommandKind.READ || command.getKind() == CommandKind.INSPECT;
    try {
      Api.Response response =
          query ? api.get(verb, fields) : api.post(verb, fields, id, call.timeout());
      if (response.refused("UNAUTHENTICATED")) {
        throw Failure.refused(response.body());
      }
      return new Answer(HttpCommands.outcome(command, response), -1, response.repeat());
    } catch (Failure failure) {
      throw failure.exit() == Exit.UNAVAILABLE && api.reached()
          ? new UnavailableException(failure.getMessage(), failure)
          : new FencelogException(failure.getMessage(), failure);
    }
  }
}
