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
import io.fencelog.avro.Request;
import io.fencelog.avro.Settings;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/** Checks that requests and commands are well-formed. The other rules rely on these checks. */
final class Validation {
  static final String NAME_RULE =
      "must be 1 to " + MAX_NAME_BYTES + " bytes of UTF-8 without control characters";

  /** The outcome of such a command also names a resource, and this many still fit one reply. */
  private static final int MAX_COMMANDS_WITHOUT_ONE_RESOURCE = 256;

  private static final List<Schema.Field> FIELDS = Command.getClassSchema().getFields();
  private static final Set<String> MAY_BE_EMPTY = Set.of("key", "unlessKey", "reason", "principal");
  private static final Map<CommandKind, Shape> SHAPES = new EnumMap<>(CommandKind.class);

  static {
    shape(CommandKind.ACQUIRE, "resource ticket holder", "ttlMs graceMs waitMs maxHoldMs");
    shape(CommandKind.ACQUIRE_ANY, "resources ticket holder", "ttlMs graceMs maxHoldMs unlessKey");
    shape(CommandKind.ACQUIRE_ALL, "resources ticket holder", "ttlMs graceMs maxHoldMs");
    shape(CommandKind.ACQUIRE_HANDED, "ticket holder", "");
    shape(CommandKind.RENEW, "", "resource resources token ticket holder");
    shape(CommandKind.RELEASE, "", "resource resources token ticket holder");
    shape(CommandKind.WRITE, "resource token value", "key expectedVersion holder");
    shape(CommandKind.DELETE, "resource token", "key expectedVersion holder");
    shape(CommandKind.READ, "resource", "key");
    shape(CommandKind.INSPECT, "resource", "token holder");
    shape(CommandKind.REVOKE, "resource", "ifToken reason");
    shape(
        CommandKind.TRANSFER,
        "resource holder",
        "ifToken reason principal ttlMs graceMs maxHoldMs");
    shape(CommandKind.TICK, "", "");
    shape(CommandKind.GENESIS, "genesis", "");
    shape(CommandKind.CONFIGURE, "", "settings");
    shape(CommandKind.RESTORE_TOKEN, "resource token", "holder principal");
    shape(CommandKind.RESTORE_ENTRY, "resource token version", "key value");
    shape(CommandKind.OPEN, "", "waitMs");
  }

  /** The fields that a kind must have and may have, as bits by position in the schema. */
  private record Shape(long required, long allowed) {}

  private Validation() {}

  private static void shape(CommandKind kind, String required, String optional) {
    SHAPES.put(kind, new Shape(bits(required), bits("kind " + required + " " + optional)));
  }

  private static long bits(String names) {
    return FIELDS.stream()
        .filter(field -> (" " + names + " ").contains(" " + field.name() + " "))
        .mapToLong(field -> 1L << field.pos())
        .sum();
  }

  static void requireValid(Request request, @Nullable String requestId, Limits limits)
      throws Unreadable {
    List<Command> commands = request.getCommands();
    if (commands.isEmpty()) {
      throw new Unreadable(Code.INVALID, "the request has no commands");
    }
    if (commands.size() > limits.getMaxCommands()) {
      throw new Unreadable(
          Code.TOO_LARGE, "a request has at most " + limits.getMaxCommands() + " commands");
    }
    if (!isName(request.getPrincipal())) {
      throw new Unreadable(Code.INVALID, "principal " + NAME_RULE);
    }
    int withoutOneResource = 0;
    for (Command command : commands) {
      if (!hasOneResource(command) && ++withoutOneResource > MAX_COMMANDS_WITHOUT_ONE_RESOURCE) {
        throw new Unreadable(
            Code.TOO_LARGE,
            "a request has at most %s commands that name several resources or none"
                .formatted(MAX_COMMANDS_WITHOUT_ONE_RESOURCE));
      }
      if (requestId == null && command.getKind() != CommandKind.TICK) {
        throw new Unreadable(Code.MALFORMED, "the record needs a request id as its key");
      }
      if (command.getKind() == CommandKind.CONFIGURE && commands.size() > 1) {
        throw new Unreadable(Code.INVALID, "CONFIGURE must be alone in its request");
      }
    }
  }

  /** The refusal for a malformed command, or null if it is well-formed. */
  static @Nullable Outcome problem(Command command, Limits limits) {
    CommandKind kind = command.getKind();
    Shape shape = requireNonNull(SHAPES.get(kind));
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
      Optional<String> problem = problem(name, value, limits);
      if (problem.isPresent()) {
        return invalid(problem.get());
      }
    }
    if (kind == CommandKind.RENEW || kind == CommandKind.RELEASE) {
      if ((command.getResource() == null) == (command.getResources() == null)
          && !withdrawsAChoice(command)) {
        return invalid(kind + " needs either resource or resources");
      }
      if ((command.getToken() == null) == (command.getTicket() == null)) {
        return invalid(kind + " needs either a token or a ticket");
      }
      if (kind == CommandKind.RENEW
          && command.getResource() == null
          && command.getToken() == null) {
        return invalid("RENEW of several resources needs their token");
      }
    }
    // A restored value may date from before the limit was lowered.
    int most =
        kind == CommandKind.WRITE ? limits.getMaxValueBytes() : RuleVersion.VALUE_CEILING_BYTES;
    if (command.getValue() != null && command.getValue().remaining() > most) {
      return Outcomes.refused(Code.TOO_LARGE, "value must be at most " + most + " bytes");
    }
    return null;
  }

  private static Optional<String> problem(String name, Object value, Limits limits) {
    if (value instanceof String text) {
      return isName(text) && (!text.isEmpty() || MAY_BE_EMPTY.contains(name))
          ? Optional.empty()
          : Optional.of(name + " " + NAME_RULE);
    }
    if (value instanceof Long number) {
      return switch (name) {
        case "token", "ifToken", "version" -> RuleVersion.outside(name, number, 1, MAX_TOKEN);
        case "ttlMs" ->
            RuleVersion.outside(name, number, limits.getMinTtlMs(), limits.getMaxTtlMs());
        case "graceMs" -> RuleVersion.outside(name, number, 0, limits.getMaxTtlMs());
        case "maxHoldMs" -> RuleVersion.outside(name, number, 1, RuleVersion.DURATION_CEILING_MS);
        default -> RuleVersion.outside(name, number, 0, Long.MAX_VALUE);
      };
    }
    if (value instanceof List<?> names) {
      return problem(names);
    }
    if (value instanceof Genesis genesis) {
      return RuleVersion.outside("base", genesis.getBase(), 0, MAX_TOKEN)
          .or(() -> problem("topicId", genesis.getTopicId(), limits))
          .or(() -> problem("settings", genesis.getSettings(), limits));
    }
    if (value instanceof Settings settings) {
      return RuleVersion.outside("ruleVersion", settings.getRuleVersion(), 1, RuleVersion.CURRENT)
          .or(() -> RuleVersion.problem(settings.getLimits()));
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

  static boolean hasOneResource(Command command) {
    return command.getResources() == null
        && command.getKind() != CommandKind.ACQUIRE_HANDED
        && !withdrawsAChoice(command);
  }

  static boolean withdrawsAChoice(Command command) {
    return command.getKind() == CommandKind.RELEASE
        && command.getTicket() != null
        && command.getResource() == null
        && command.getResources() == null;
  }

  static boolean isRead(Command command) {
    return command.getKind() == CommandKind.READ || command.getKind() == CommandKind.INSPECT;
  }

  /** The settings that a command would put in force, if it is of such a kind. */
  static @Nullable Settings settings(Command command) {
    if (command.getKind() == CommandKind.GENESIS && command.getGenesis() != null) {
      return command.getGenesis().getSettings();
    }
    return command.getKind() == CommandKind.CONFIGURE ? command.getSettings() : null;
  }
}
