package io.fencelog.coordinator.http;

import static io.fencelog.coordinator.http.Input.required;
import static io.fencelog.schemas.Protocol.MAX_TOKEN;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.client.internal.Commands;
import io.fencelog.coordinator.access.Caller;
import io.fencelog.coordinator.access.Scope;
import io.fencelog.coordinator.access.Verb;
import io.fencelog.schemas.Protocol;
import io.javalin.http.Context;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;
import java.util.Collections;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Turns a request into a command. Limits that an operator can change are checked by the rules. */
final class CommandInput {
  private static final String IDEMPOTENCY_KEY = "Idempotency-Key";
  private static final long MAX_MS = Commands.LONGEST.toMillis();

  private CommandInput() {}

  /** The fields that each route takes. */
  static List<String> fields(CommandKind kind) {
    String others =
        switch (kind) {
          case ACQUIRE ->
              "anyOf allOf handedTo unlessKey holder ticket ttlMs graceMs waitMs maxHoldMs";
          case RENEW, RELEASE -> "resources token ticket holder";
          case WRITE -> "token key value valueBase64 expectedVersion holder";
          case DELETE -> "token key expectedVersion holder";
          case READ -> "key";
          case INSPECT -> "token holder";
          case REVOKE -> "ifToken reason";
          case TRANSFER -> "holder principal ifToken reason ttlMs graceMs maxHoldMs";
          default -> throw new IllegalArgumentException(kind + " has no route");
        };
    return List.of(("resource " + others).split(" "));
  }

  static Command fromBody(CommandKind kind, Context context) {
    return command(kind, Body.read(context, fields(kind)));
  }

  static Command fromQuery(CommandKind kind, Context context) {
    return command(kind, Input.query(context, fields(kind).toArray(String[]::new)));
  }

  static Command command(CommandKind kind, Input input) {
    Command command = subject(kind, input);
    if (command.getHolder() == null) {
      command.setHolder(input.name("holder"));
    }
    command.setUnlessKey(input.nameOrNull("unlessKey"));
    command.setTicket(input.name("ticket"));
    command.setKey(input.nameOrNull("key"));
    command.setPrincipal(input.nameOrNull("principal"));
    command.setReason(input.nameOrNull("reason"));
    command.setToken(input.number("token", 1, MAX_TOKEN));
    command.setIfToken(input.guard("ifToken", 1, MAX_TOKEN));
    command.setExpectedVersion(input.guard("expectedVersion", 0, MAX_TOKEN));
    command.setTtlMs(input.number("ttlMs", 1, MAX_MS));
    command.setGraceMs(input.number("graceMs", 0, MAX_MS));
    command.setWaitMs(input.number("waitMs", 0, MAX_MS));
    command.setMaxHoldMs(input.number("maxHoldMs", 1, MAX_MS));
    switch (kind) {
      case RENEW, RELEASE -> {
        if ((command.getToken() == null) == (command.getTicket() == null)) {
          throw Problem.invalid("token", "give either token or ticket");
        }
        if (kind == CommandKind.RENEW && command.getResources() != null) {
          input.exclude("resources", "ticket");
        }
      }
      case WRITE -> {
        required("token", command.getToken());
        command.setValue(value(input));
      }
      case DELETE -> required("token", command.getToken());
      case TRANSFER -> required("holder", command.getHolder());
      default -> {}
    }
    return command;
  }

  /** The command's kind, and the resources that it names. */
  private static Command subject(CommandKind kind, Input input) {
    if (kind == CommandKind.RELEASE
        && input.text("ticket") != null
        && !input.has("resource")
        && !input.has("resources")) {
      var withdrawal = new Command();
      withdrawal.setKind(kind);
      return withdrawal;
    }
    String field =
        switch (kind) {
          case ACQUIRE -> input.oneOf("resource", "anyOf", "allOf", "handedTo");
          case RENEW, RELEASE -> input.oneOf("resource", "resources");
          default -> "resource";
        };
    switch (field) {
      case "resource" -> {
        String resource = required(field, input.name(field));
        return input.text("unlessKey") == null
            ? Commands.of(kind, resource)
            : Commands.of(CommandKind.ACQUIRE_ANY, List.of(resource));
      }
      case "anyOf" -> {
        return Commands.of(CommandKind.ACQUIRE_ANY, required(field, input.names(field)));
      }
      case "allOf" -> {
        input.exclude(field, "unlessKey");
        return Commands.of(CommandKind.ACQUIRE_ALL, required(field, input.names(field)));
      }
      case "handedTo" -> {
        input.exclude(field, "unlessKey", "holder", "ttlMs", "graceMs", "maxHoldMs");
        return Commands.handedTo(required(field, input.name(field)));
      }
      default -> {
        return Commands.of(kind, required(field, input.names(field)));
      }
    }
  }

  /** The caller, who must be allowed to do this to every resource that the command names. */
  static Caller caller(Context context, Verb verb, Command command) {
    Caller caller = Authenticator.require(context, verb);
    List<String> resources = Commands.resources(command);
    if (resources.isEmpty() && !caller.scope().equals(Scope.ALL)) {
      throw Problem.forbidden(
          "a key with prefixes must name the resource; to take up a transfer, renew its token");
    }
    resources.forEach(resource -> Authenticator.require(context, verb, resource));
    return caller;
  }

  static @Nullable String idempotencyKey(Context context) {
    List<String> keys = Collections.list(context.req().getHeaders(IDEMPOTENCY_KEY));
    if (keys.isEmpty()) {
      return null;
    }
    if (keys.size() > 1 || !keys.get(0).matches("[ -~]{1," + Protocol.MAX_NAME_BYTES + "}")) {
      throw Problem.invalid(
          IDEMPOTENCY_KEY,
          "%s must be given once, as 1 to %s printable ASCII characters"
              .formatted(IDEMPOTENCY_KEY, Protocol.MAX_NAME_BYTES));
    }
    return keys.get(0);
  }

  private static ByteBuffer value(Input input) {
    String text = input.text("value");
    String base64 = input.text("valueBase64");
    try {
      if (text != null && base64 == null) {
        return UTF_8.newEncoder().encode(CharBuffer.wrap(text));
      } else if (text == null && base64 != null) {
        // The base64 command breaks its output into lines.
        return ByteBuffer.wrap(
            Base64.getDecoder().decode(base64.replace("\n", "").replace("\r", "")));
      }
    } catch (CharacterCodingException e) {
      throw Problem.invalid("value", "value has an unpaired surrogate; send bytes in valueBase64");
    } catch (IllegalArgumentException e) {
      throw Problem.invalid("valueBase64", "valueBase64 must be standard Base64");
    }
    throw Problem.invalid("value", "give either value or valueBase64");
  }
}
