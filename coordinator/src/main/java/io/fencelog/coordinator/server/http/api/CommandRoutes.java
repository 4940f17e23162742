package io.fencelog.coordinator.server.http.api;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.client.internal.http.CommandRoute;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.coordinator.server.http.CommandSender;
import io.fencelog.coordinator.server.http.JsonCall;
import io.fencelog.coordinator.server.http.JsonRoutes;
import io.fencelog.coordinator.server.http.Problem;
import io.fencelog.coordinator.server.http.Routes;
import io.fencelog.coordinator.server.http.admission.Permit;
import io.fencelog.coordinator.server.http.limits.LeaseMemory;
import io.javalin.http.HandlerType;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/** The routes that are one command and its outcome. */
public final class CommandRoutes implements Routes.Direct {
  private final CommandSender sender;
  private final LeaseMemory memory;

  public CommandRoutes(CommandSender sender, LeaseMemory memory) {
    this.memory = memory;
    this.sender = sender;
  }

  @Override
  public void addTo(JsonRoutes routes) {
    add(
        routes,
        Verb.LEASE,
        CommandRoute.RENEW,
        CommandRoute.RELEASE,
        CommandRoute.WRITE,
        CommandRoute.DELETE,
        CommandRoute.COMMIT,
        CommandRoute.SUBMIT,
        CommandRoute.RETRY);
    add(routes, Verb.PURGE, CommandRoute.PURGE);
    add(routes, Verb.ADMIN, CommandRoute.REVOKE, CommandRoute.TRANSFER);
    add(routes, Verb.READ, CommandRoute.READ, CommandRoute.STATUS, CommandRoute.TASKS);
    routes.add(HandlerType.GET, "/v1/entries", this::listEntries);
  }

  private void add(JsonRoutes routes, Verb verb, CommandRoute... all) {
    for (CommandRoute route : all) {
      routes.add(
          route.isQuery() ? HandlerType.GET : HandlerType.POST,
          "/v1/" + route.segment(),
          call -> decide(call, verb, route));
    }
  }

  private void decide(JsonCall call, Verb verb, CommandRoute route) {
    Command command = CommandInput.read(route, call);
    String key = route.isQuery() ? null : CommandInput.idempotencyKey(call);
    Caller caller = CommandInput.caller(call.authorizer, verb, command);
    Consumer<JsonCall> rest =
        same ->
            call.then(
                send(call.permit, command, caller, key),
                answer -> sender.respond(call, command, answer));
    if (LeaseMemory.submitsTo(command) != null && memory.isRefusing()) {
      call.then(CompletableFuture.completedFuture(call), rest);
    } else {
      rest.accept(call);
    }
  }

  /**
   * A command lists one prefix, and a key may have several under the one asked for. Each page is
   * then from one of them, and the cursor at its end leads on to the next.
   */
  private void listEntries(JsonCall call) {
    Command command = CommandInput.read(CommandRoute.ENTRIES, call);
    Scope scope = call.authorizer.readable(requireNonNullElse(command.getPrefix(), ""));
    List<String> prefixes = scope.from(requireNonNullElse(command.getAfter(), ""));
    command.setPrefix(prefixes.get(0));
    call.then(
        send(call.permit, command, call.authorizer.caller(), null),
        answer -> {
          if (!answer.refused() && answer.outcome().getNext() == null && prefixes.size() > 1) {
            answer.outcome().setNext(prefixes.get(1));
          }
          sender.respond(call, command, answer);
        });
  }

  private CompletableFuture<Answer> send(
      Permit permit, Command command, Caller caller, @Nullable String key) {
    Call call = CommandSender.call(caller, key);
    return switch (command.getKind()) {
      case SUBMIT, COMMIT -> {
        if (!memory.admitsQueue(command, caller.principal())) {
          throw Problem.heapShort();
        }
        yield sender.send(command, call);
      }
      // A transfer of a free resource adds a lease.
      case TRANSFER -> {
        LeaseMemory.Reservation room = CommandSender.reserve(memory, command, caller);
        CompletableFuture<Answer> decision = sender.send(command, call);
        room.settleBy(decision);
        yield decision;
      }
      // A value is charged to the budget as soon as it arrives. Otherwise values would pile up
      // uncounted while they wait for a worker thread.
      case READ, RENEW, LIST_TASKS, LIST_ENTRIES ->
          sender
              .send(command, call)
              .thenApply(
                  answer -> {
                    permit.holdValues(answer.outcome());
                    return answer;
                  });
      default -> sender.send(command, call);
    };
  }
}
