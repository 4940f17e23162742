package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.Protocol.MAX_NAME_BYTES;
import static io.fencelog.schemas.Protocol.MAX_RESOURCES;
import static io.fencelog.schemas.Protocol.MAX_TOKEN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Genesis;
import io.fencelog.avro.Limits;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Quotas;
import io.fencelog.avro.Request;
import io.fencelog.avro.Settings;
import io.fencelog.avro.TaskState;
import io.fencelog.schemas.CommandShape;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.RuleVersion;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.stream.Stream;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** Checks that requests and commands are well-formed. The other rules rely on these checks. */
final class Validation {
  static final String NAME_RULE =
      "must be 1 to " + MAX_NAME_BYTES + " bytes of UTF-8 without control characters";

  /** The outcome of such a command also names a resource, and this many still fit one reply. */
  private static final int MAX_COMMANDS_WITHOUT_ONE_RESOURCE = 256;

  /** A list's cursor may hold two names. */
  private static final int MAX_CURSOR_BYTES = 2 * MAX_NAME_BYTES + 1;

  private static final List<Schema.Field> FIELDS = Command.getClassSchema().getFields();

  private static final Map<RuleVersion, Map<CommandKind, Shape>> SHAPES =
      new EnumMap<>(RuleVersion.class);

  static {
    for (RuleVersion version : RuleVersion.values()) {
      Map<CommandKind, Shape> shapes = new EnumMap<>(CommandKind.class);
      CommandShape.all(version)
          .forEach(
              (kind, shape) ->
                  shapes.put(
                      kind,
                      new Shape(
                          bits(shape.required()), bits(shape.fields()) | bits(List.of("kind")))));
      SHAPES.put(version, shapes);
    }
  }

  /** The fields that a kind must have and may have, as bits by position in the schema. */
  private record Shape(long required, long allowed) {}

  private Validation() {}

  private static long bits(List<String> names) {
    return names.stream()
        .mapToLong(name -> 1L << Command.getClassSchema().getField(name).pos())
        .sum();
  }

  static void requireValid(Request request, @Nullable String requestId, Limits limits)
      throws RequestRefusedException {
    List<Command> commands = request.getCommands();
    if (commands.isEmpty()) {
      throw new RequestRefusedException(Code.INVALID, "the request has no commands");
    }
    if (commands.size() > limits.getMaxCommands()) {
      throw new RequestRefusedException(
          Code.TOO_LARGE, "a request has at most " + limits.getMaxCommands() + " commands");
    }
    if (!isName(request.getPrincipal())) {
      throw new RequestRefusedException(Code.INVALID, "principal " + NAME_RULE);
    }
    int withoutOneResource = 0;
    for (Command command : commands) {
      if (!hasOneResource(command) && ++withoutOneResource > MAX_COMMANDS_WITHOUT_ONE_RESOURCE) {
        throw new RequestRefusedException(
            Code.TOO_LARGE,
            "a request has at most %s commands that name several resources or none"
                .formatted(MAX_COMMANDS_WITHOUT_ONE_RESOURCE));
      }
      if (requestId == null && command.getKind() != CommandKind.TICK) {
        throw new RequestRefusedException(
            Code.MALFORMED, "the record needs a request id as its key");
      }
      if (command.getKind() == CommandKind.CONFIGURE && commands.size() > 1) {
        throw new RequestRefusedException(Code.INVALID, "CONFIGURE must be alone in its request");
      }
      if (commands.size() > 1
          && requestId != null
          && requestId.equals(command.getIdempotencyKey())) {
        throw new RequestRefusedException(
            Code.INVALID,
            "a request of several commands cannot have one's idempotencyKey as its id");
      }
    }
  }

  /** The refusal for a malformed command, or null if it is well-formed. */
  static @Nullable Outcome problem(Command command, RuleVersion version, Limits limits) {
    CommandKind kind = command.getKind();
    Shape shape = requireNonNull(requireNonNull(SHAPES.get(version)).get(kind));
    for (int i = 0; i < FIELDS.size(); i++) {
      Object value = command.get(i);
      if (value == null && (shape.required() >> i & 1) == 0) {
        continue;
      }
      String name = FIELDS.get(i).name();
      if (value == null) {
        return invalid(kind + " needs " + name);
      }
      // An extra field is refused rather than ignored. For example, a token on a REVOKE looks like
      // a precondition, but would not be checked.
      if ((shape.allowed() >> i & 1) == 0) {
        return invalid(kind + " takes no " + name);
      }
      Optional<String> problem = problem(name, value, version, limits);
      if (problem.isPresent()) {
        return invalid(problem.get());
      }
    }
    if (command.getQueue() != null && (kind == CommandKind.RENEW || kind == CommandKind.RELEASE)) {
      boolean onlyTicket =
          Stream.of(
                  command.getResource(),
                  command.getResources(),
                  command.getToken(),
                  command.getCoolDownMs(),
                  command.getReason())
              .allMatch(Objects::isNull);
      if (!onlyTicket || command.getTicket() == null) {
        return invalid(kind + " with queue needs a ticket, and takes only holder besides");
      }
    } else if (kind == CommandKind.RENEW || kind == CommandKind.RELEASE) {
      if ((command.getResource() == null) == (command.getResources() == null)
          && !withdrawsAChoice(command)) {
        return invalid(kind + " needs either resource or resources");
      }
      if ((command.getToken() == null) == (command.getTicket() == null)) {
        return invalid(kind + " needs either a token or a ticket");
      }
      if (kind == CommandKind.RENEW
          && command.getResource() == null
          && command.getToken() == null
          && version == RuleVersion.V1) {
        return invalid("RENEW of several resources needs their token");
      }
    }
    // A restored value may date from before the limit was lowered.
    int most = kind == CommandKind.WRITE ? limits.getMaxValueBytes() : Bounds.VALUE_CEILING_BYTES;
    if (command.getValue() != null && command.getValue().remaining() > most) {
      return Outcomes.refused(Code.TOO_LARGE, "value must be at most " + most + " bytes");
    }
    return PayloadValidation.problem(command, limits);
  }

  private static Optional<String> problem(
      String name, Object value, RuleVersion version, Limits limits) {
    if (name.equals("queue")) {
      return PayloadValidation.queueProblem((String) value);
    }
    if (name.equals("after")) {
      return bytes((String) value) > MAX_CURSOR_BYTES
          ? Optional.of("after must be the next of an earlier outcome")
          : Optional.empty();
    }
    if (value instanceof String text) {
      return isName(text) && (!text.isEmpty() || CommandShape.mayBeEmpty(name))
          ? Optional.empty()
          : Optional.of(name + " " + NAME_RULE);
    }
    if (value instanceof Long number) {
      return switch (name) {
        case "token", "ifToken", "version" -> Bounds.outside(name, number, 1, MAX_TOKEN);
        case "ttlMs" -> Bounds.outside(name, number, limits.getMinTtlMs(), limits.getMaxTtlMs());
        case "graceMs", "coolDownMs" -> Bounds.outside(name, number, 0, limits.getMaxTtlMs());
        case "maxHoldMs" -> Bounds.outside(name, number, 1, Bounds.DURATION_CEILING_MS);
        default -> Bounds.outside(name, number, 0, Long.MAX_VALUE);
      };
    }
    if (value instanceof Integer limit) {
      return Bounds.outside(name, limit, 1, Protocol.MAX_ITEMS);
    }
    if (value == TaskState.UNKNOWN) {
      return Optional.of("state must be ready, delayed, running, finished or failed");
    }
    if (value instanceof List<?> names && name.equals("resources")) {
      return problem(names);
    }
    if (value instanceof Genesis genesis) {
      return Bounds.outside("base", genesis.getBase(), 0, MAX_TOKEN)
          .or(() -> problem("topicId", genesis.getTopicId(), version, limits))
          .or(() -> problem("settings", genesis.getSettings(), version, limits));
    }
    if (value instanceof Settings settings) {
      // Whether the log may move to another version is for Configuration to say.
      return settings.getRuleVersion() < 1
          ? Bounds.outside("ruleVersion", settings.getRuleVersion(), 1, version.number())
          : Bounds.problem(settings.getLimits());
    }
    if (value instanceof Quotas quotas) {
      return Bounds.problem(quotas);
    }
    return Optional.empty();
  }

  private static Optional<String> problem(List<?> names) {
    if (names.isEmpty() || names.size() > MAX_RESOURCES) {
      return Optional.of(
          "resources must have 1 to " + MAX_RESOURCES + " names, not " + names.size());
    }
    var seen = new HashSet<Object>();
    for (Object name : names) {
      int index = seen.size();
      if (name.equals("") || !isName(name.toString())) {
        return Optional.of("resources[" + index + "] " + NAME_RULE);
      }
      if (!seen.add(name)) {
        return Optional.of(
            "resources[" + index + "] repeats resources[" + names.indexOf(name) + "]");
      }
    }
    return Optional.empty();
  }

  private static Outcome invalid(String message) {
    return Outcomes.refused(Code.INVALID, message);
  }

  /** Whether the text is short enough, and free of control characters. It may be empty. */
  static boolean isName(String text) {
    for (int i = 0; i < text.length(); i++) {
      if (Character.isISOControl(text.charAt(i))) {
        return false;
      }
    }
    return text.length() * 3 <= MAX_NAME_BYTES || text.getBytes(UTF_8).length <= MAX_NAME_BYTES;
  }

  static int bytes(@Nullable String text) {
    return text == null ? 0 : text.getBytes(UTF_8).length;
  }

  /** Whether the command's outcome has no need to name a resource, or to carry a cursor. */
  static boolean hasOneResource(Command command) {
    return switch (command.getKind()) {
      case ACQUIRE_HANDED, ACQUIRE_TASK, COMMIT, PURGE, LIST_TASKS, LIST_ENTRIES, LIST_LEASES ->
          false;
      case RENEW, RELEASE ->
          command.getResources() == null
              && command.getQueue() == null
              && !withdrawsAChoice(command);
      default -> command.getResources() == null;
    };
  }

  static boolean withdrawsAChoice(Command command) {
    return command.getKind() == CommandKind.RELEASE
        && command.getTicket() != null
        && command.getResource() == null
        && command.getResources() == null
        && command.getQueue() == null;
  }

  static boolean isRead(Command command) {
    return switch (command.getKind()) {
      case READ, INSPECT, LIST_TASKS, LIST_ENTRIES, LIST_LEASES -> true;
      default -> false;
    };
  }

  /** Whether a command has an idempotency key that is valid, on a kind that takes one. */
  static boolean hasKey(Command command) {
    String key = command.getIdempotencyKey();
    return key != null
        && !key.isEmpty()
        && isName(key)
        && CommandShape.of(command.getKind()).optional().contains("idempotencyKey");
  }
}
