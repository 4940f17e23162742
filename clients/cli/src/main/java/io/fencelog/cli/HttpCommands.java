package io.fencelog.cli;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.ResourceState;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Base64;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Translates between the log's commands and outcomes, and the fields of the HTTP API. */
final class HttpCommands {
  private HttpCommands() {}

  /** A command with only the holder and the lease's terms set, and no kind or resources. */
  static Command terms(Terms terms, String holder) {
    Json given = terms.addTo(new Json());
    var command = new Command();
    command.setHolder(holder);
    command.setTtlMs(given.number("ttlMs"));
    command.setGraceMs(given.number("graceMs"));
    command.setMaxHoldMs(given.number("maxHoldMs"));
    return command;
  }

  static Command acquire(AcquireTarget wanted, Terms terms, String holder) {
    Command command = terms(terms, holder);
    command.setKind(
        switch (wanted.kind()) {
          case ONE -> CommandKind.ACQUIRE;
          case ANY -> CommandKind.ACQUIRE_ANY;
          case ALL -> CommandKind.ACQUIRE_ALL;
          case HANDED -> CommandKind.ACQUIRE_HANDED;
        });
    if (wanted.kind() == AcquireTarget.Kind.ONE) {
      command.setResource(wanted.names().get(0));
    } else if (wanted.kind() != AcquireTarget.Kind.HANDED) {
      command.setResources(wanted.names());
    }
    command.setUnlessKey(wanted.unlessKey());
    return command;
  }

  static String verb(Command command) {
    return switch (command.getKind()) {
      case ACQUIRE, ACQUIRE_ANY, ACQUIRE_ALL, ACQUIRE_HANDED -> "acquire";
      case RENEW -> "renew";
      case RELEASE -> "release";
      case WRITE -> "write";
      case READ -> "read";
      case INSPECT -> "status";
      default -> throw new IllegalArgumentException("cannot send " + command.getKind());
    };
  }

  static Json fields(Command command) {
    String list =
        switch (command.getKind()) {
          case ACQUIRE_ANY -> "anyOf";
          case ACQUIRE_ALL -> "allOf";
          default -> "resources";
        };
    boolean handed = command.getKind() == CommandKind.ACQUIRE_HANDED;
    return new Json()
        .with("resource", command.getResource())
        .with(list, command.getResources())
        .with("unlessKey", command.getUnlessKey())
        .with(handed ? "handedTo" : "holder", command.getHolder())
        .with("ticket", command.getTicket())
        .with("token", command.getToken())
        .with("ttlMs", command.getTtlMs())
        .with("graceMs", command.getGraceMs())
        .with("waitMs", command.getWaitMs())
        .with("maxHoldMs", command.getMaxHoldMs())
        .with("key", command.getKey())
        .with("valueBase64", base64(command.getValue()))
        .with("expectedVersion", command.getExpectedVersion());
  }

  static Outcome outcome(Command command, Api.Response response) {
    return outcome(
        response.ok() ? kind(command, response.body()) : OutcomeKind.REFUSED, response.body());
  }

  static Outcome outcome(OutcomeKind kind, Json body) {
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
    outcome.setVersion(body.number("version"));
    outcome.setCode(named(Code.values(), body.text("code")));
    outcome.setCause(named(Cause.values(), body.text("cause")));
    if (kind == OutcomeKind.INSPECTED) {
      outcome.setState(named(ResourceState.values(), body.text("state")));
      outcome.setWaiters((int) body.required("waiters"));
    } else if (kind == OutcomeKind.FOUND) {
      outcome.setValue(ByteBuffer.wrap(ReadCommand.value(body)));
    }
    return outcome;
  }

  private static OutcomeKind kind(Command command, Json body) {
    return switch (command.getKind()) {
      case RELEASE -> OutcomeKind.RELEASED;
      case INSPECT -> OutcomeKind.INSPECTED;
      case READ -> having(body, List.of("version"), OutcomeKind.FOUND);
      case WRITE -> having(body, List.of("version"), OutcomeKind.WRITTEN);
      case RENEW ->
          body.number("token") == null ? OutcomeKind.QUEUED : lease(body, OutcomeKind.RENEWED);
      default -> lease(body, OutcomeKind.GRANTED);
    };
  }

  private static OutcomeKind lease(Json body, OutcomeKind kind) {
    return having(body, List.of("token", "remainingMs", "ttlMs", "graceMs"), kind);
  }

  private static OutcomeKind having(Json body, List<String> numbers, OutcomeKind kind) {
    numbers.forEach(body::required);
    return kind;
  }

  private static @Nullable String base64(@Nullable ByteBuffer value) {
    return value == null
        ? null
        : UTF_8.decode(Base64.getEncoder().encode(value.duplicate())).toString();
  }

  private static <E extends Enum<E>> @Nullable E named(E[] values, @Nullable String name) {
    return Arrays.stream(values).filter(value -> value.name().equals(name)).findAny().orElse(null);
  }
}
