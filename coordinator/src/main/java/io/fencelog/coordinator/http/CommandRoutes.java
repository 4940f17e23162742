package io.fencelog.coordinator.http;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.client.internal.Answer;
import io.fencelog.client.internal.Call;
import io.fencelog.coordinator.access.Caller;
import io.fencelog.coordinator.access.Verb;
import io.fencelog.coordinator.http.limits.LeaseMemory;
import io.javalin.config.RoutesConfig;
import io.javalin.http.Context;
import io.javalin.http.Handler;
import java.nio.ByteBuffer;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The routes that are one command and its outcome. */
final class CommandRoutes implements Routes {
  private final Decisions decisions;
  private final LeaseMemory memory;

  CommandRoutes(Decisions decisions, LeaseMemory memory) {
    this.memory = memory;
    this.decisions = decisions;
  }

  @Override
  public void addTo(RoutesConfig routes) {
    routes.post("/v1/renew", change(CommandKind.RENEW, Verb.LEASE));
    routes.post("/v1/release", change(CommandKind.RELEASE, Verb.LEASE));
    routes.post("/v1/write", change(CommandKind.WRITE, Verb.LEASE));
    routes.post("/v1/delete", change(CommandKind.DELETE, Verb.LEASE));
    routes.post("/v1/revoke", change(CommandKind.REVOKE, Verb.ADMIN));
    routes.post("/v1/transfer", change(CommandKind.TRANSFER, Verb.ADMIN));
    routes.get("/v1/read", look(CommandKind.READ));
    routes.get("/v1/status", look(CommandKind.INSPECT));
  }

  private Handler change(CommandKind kind, Verb verb) {
    return context ->
        decide(
            context,
            verb,
            CommandInput.fromBody(kind, context),
            CommandInput.idempotencyKey(context));
  }

  private Handler look(CommandKind kind) {
    return context -> decide(context, Verb.READ, CommandInput.fromQuery(kind, context), null);
  }

  private void decide(Context context, Verb verb, Command command, @Nullable String key) {
    Caller caller = CommandInput.caller(context, verb, command);
    Decisions.then(
        context,
        send(Permit.of(context), command, caller, key),
        answer -> {
          Decisions.check(context, command, answer);
          describe(command, answer.outcome()).send(context);
        });
  }

  private CompletableFuture<Answer> send(
      Permit permit, Command command, Caller caller, @Nullable String key) {
    Call call = Decisions.call(caller, key);
    return switch (command.getKind()) {
      // A transfer of a free resource adds a lease.
      case TRANSFER -> {
        LeaseMemory.Reservation room = Decisions.reserve(memory, command, caller);
        CompletableFuture<Answer> decision = decisions.send(command, call);
        room.settleBy(decision);
        yield decision;
      }
      // A value is charged to the budget as soon as it arrives. Otherwise values would pile up
      // uncounted while they wait for a worker thread.
      case READ ->
          decisions
              .send(command, call)
              .thenApply(
                  answer -> {
                    ByteBuffer value = answer.outcome().getValue();
                    permit.holdValue(value == null ? 0 : value.remaining());
                    return answer;
                  });
      default -> decisions.send(command, call);
    };
  }

  /** The response body for an outcome. Its fields keep their names, and unset ones are left out. */
  static Json describe(Command command, Outcome outcome) {
    return switch (command.getKind()) {
      case WRITE, DELETE, READ -> new Json().copy(outcome, "value", "version", "token");
      default -> {
        Json json =
            command.getKind() == CommandKind.ACQUIRE_ANY
                    || command.getKind() == CommandKind.ACQUIRE_HANDED
                ? new Json().copy(outcome, "resource")
                : new Json().copy(command, "resource", "resources");
        yield outcome.getKind() == OutcomeKind.QUEUED
            ? json.put("queued", true)
            : json.copy(outcome, "state", "holder", "token", "remainingMs", "ttlMs", "graceMs")
                .copy(outcome, "waiters", "cause");
      }
    };
  }
}
