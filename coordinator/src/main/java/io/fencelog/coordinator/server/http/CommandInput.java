package io.fencelog.coordinator.server.http;

import static io.fencelog.coordinator.server.http.Input.required;
import static io.fencelog.schemas.Protocol.MAX_TOKEN;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.client.internal.Commands;
import io.fencelog.client.internal.http.CommandRoute;
import io.fencelog.client.internal.http.RecordJson;
import io.fencelog.coordinator.server.access.Caller;
import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.server.access.Verb;
import io.fencelog.schemas.CommandShape;
import io.fencelog.schemas.Protocol;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.Base64;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import org.apache.avro.Schema;
import org.jspecify.annotations.Nullable;

/**
 * Turns a request into a command. The fields come from {@link CommandRoute} and their types from
 * the schema, so this class names only those that have a rule of their own. Limits that an operator
 * can change are checked by the rules.
 */
final class CommandInput {
  private static final String IDEMPOTENCY_KEY = "Idempotency-Key";
  private static final Pattern KEY = Pattern.compile("[ -~]{1," + Protocol.MAX_NAME_BYTES + "}");
  private static final long MAX_MS = Commands.LONGEST.toMillis();

  /** Numbers that must not be zero. */
  private static final Set<String> NEVER_ZERO = Set.of("token", "ifToken", "ttlMs", "maxHoldMs");

  /** Numbers that make a command conditional, and so must not be null by mistake. */
  private static final Set<String> PRECONDITIONS = Set.of("ifToken", "expectedVersion");

  /** Every kind of acquire may wait. For those that cannot queue, the server asks repeatedly. */
  private static final String WAIT = "waitMs";

  /** The kinds of acquire, by the field of the body that chooses each. */
  private static final Map<String, CommandKind> ACQUIRES = new LinkedHashMap<>();

  private static final Map<CommandKind, Map<String, Schema.Field>> KIND_FIELDS =
      new EnumMap<>(CommandKind.class);
  private static final Map<CommandRoute, List<String>> ROUTE_FIELDS =
      new EnumMap<>(CommandRoute.class);
  private static final Set<String> LISTS = new HashSet<>();

  static {
    for (CommandRoute route : CommandRoute.values()) {
      var names = new LinkedHashSet<String>();
      for (CommandKind kind : route.kinds()) {
        var fields = new LinkedHashMap<String, Schema.Field>();
        for (String name : CommandRoute.fields(kind)) {
          String jsonName = CommandRoute.jsonName(kind, name);
          Schema.Field field = Command.getClassSchema().getField(name);
          fields.put(jsonName, field);
          names.add(jsonName);
          switch (RecordJson.type(field).getType()) {
            case BYTES -> names.add(jsonName + RecordJson.BASE64);
            case ARRAY -> LISTS.add(jsonName);
            default -> {}
          }
          if (route == CommandRoute.ACQUIRE
              && (name.equals("resource") || !name.equals(jsonName))) {
            ACQUIRES.put(jsonName, kind);
          }
        }
        if (route == CommandRoute.ACQUIRE) {
          fields.put(WAIT, Command.getClassSchema().getField(WAIT));
        }
        KIND_FIELDS.put(kind, fields);
      }
      ROUTE_FIELDS.put(route, List.copyOf(names));
    }
  }

  private CommandInput() {}

  /** The fields that a route takes. */
  static List<String> fields(CommandRoute route) {
    return requireNonNull(ROUTE_FIELDS.get(route));
  }

  /** Whether a field of this name is a list, on any route. */
  static boolean isList(String field) {
    return LISTS.contains(field);
  }

  static Command read(CommandRoute route, JsonCall call) {
    return command(route, route.isQuery() ? call.query(fields(route)) : call.body(fields(route)));
  }

  static Command command(CommandRoute route, Input input) {
    return switch (route) {
      case ACQUIRE -> acquire(input);
      case RENEW, RELEASE -> leaseReference(route, input);
      default -> {
        required("resource", input.name("resource"));
        CommandKind kind = route.kinds().get(0);
        Command command = parse(kind, input);
        for (String name : CommandShape.of(kind).required()) {
          if (command.get(name) == null) {
            throw isBytes(name)
                ? eitherTextOrBase64(name)
                : Problem.invalid(name, name + " is required");
          }
        }
        yield command;
      }
    };
  }

  /** An acquire, to which the route adds a ticket and a holder if it has none. */
  private static Command acquire(Input input) {
    String subject = input.oneOf(ACQUIRES.keySet().toArray(String[]::new));
    CommandKind kind = requireNonNull(ACQUIRES.get(subject));
    Map<String, Schema.Field> own = fieldsOf(kind);
    Command command = parse(kind, input);
    for (String name : fields(CommandRoute.ACQUIRE)) {
      if (input.has(name) && !own.containsKey(name)) {
        // One resource with a field that only a pool takes is a pool of one.
        Schema.Field ofPool = fieldsOf(CommandKind.ACQUIRE_ANY).get(name);
        if (kind != CommandKind.ACQUIRE || ofPool == null) {
          throw Problem.invalid(name, name + " cannot be given with " + subject);
        }
        Commands.makePool(command);
        command.put(ofPool.pos(), value(name, ofPool, input));
      }
    }
    return command;
  }

  /** A renewal or release. A release may give only a ticket, to withdraw any kind of acquire. */
  private static Command leaseReference(CommandRoute route, Input input) {
    boolean withdraws = route == CommandRoute.RELEASE && input.text("ticket") != null;
    if (!withdraws || input.has("resource") || input.has("resources")) {
      input.oneOf("resource", "resources");
    }
    Command command = parse(route.kinds().get(0), input);
    if ((command.getToken() == null) == (command.getTicket() == null)) {
      throw Problem.invalid("token", "give either token or ticket");
    }
    if (route == CommandRoute.RENEW && command.getResources() != null) {
      input.exclude("resources", "ticket");
    }
    return command;
  }

  private static Command parse(CommandKind kind, Input input) {
    var command = new Command();
    command.setKind(kind);
    fieldsOf(kind).forEach((name, field) -> command.put(field.pos(), value(name, field, input)));
    return command;
  }

  private static Map<String, Schema.Field> fieldsOf(CommandKind kind) {
    return requireNonNull(KIND_FIELDS.get(kind));
  }

  private static @Nullable Object value(String name, Schema.Field field, Input input) {

    return switch (RecordJson.type(field).getType()) {
      case STRING ->
          CommandShape.mayBeEmpty(field.name()) ? input.nameOrNull(name) : input.name(name);
      case ARRAY -> input.names(name);
      case BYTES -> bytes(name, input);
      case LONG -> {
        long min = NEVER_ZERO.contains(name) ? 1 : 0;
        long max = name.endsWith("Ms") ? MAX_MS : MAX_TOKEN;
        yield PRECONDITIONS.contains(name)
            ? input.guard(name, min, max)
            : input.number(name, min, max);
      }
      default -> throw new IllegalStateException("the type of " + name + " has no JSON form");
    };
  }

  /** The caller, who must be allowed to do this to every resource that the command names. */
  static Caller caller(Pass pass, Verb verb, Command command) {
    Caller caller = pass.require(verb);
    List<String> resources = Commands.resources(command);
    if (resources.isEmpty() && !caller.scope().equals(Scope.ALL)) {
      throw Problem.forbidden(
          "a key with prefixes must name the resource; to take up a transfer, renew its token");
    }
    resources.forEach(resource -> pass.require(verb, resource));
    return caller;
  }

  static @Nullable String idempotencyKey(JsonCall call) {
    List<String> keys = call.request.getHeaders().getValuesList(IDEMPOTENCY_KEY);
    if (keys.isEmpty()) {
      return null;
    }
    if (keys.size() > 1 || !KEY.matcher(keys.get(0)).matches()) {
      throw Problem.invalid(
          IDEMPOTENCY_KEY,
          "%s must be given once, as 1 to %s printable ASCII characters"
              .formatted(IDEMPOTENCY_KEY, Protocol.MAX_NAME_BYTES));
    }
    return keys.get(0);
  }

  private static @Nullable ByteBuffer bytes(String name, Input input) {
    String encoded = name + RecordJson.BASE64;
    String text = input.text(name);
    String base64 = input.text(encoded);
    if (text != null && base64 != null) {
      throw eitherTextOrBase64(name);
    }
    try {
      if (base64 != null) {
        // The base64 command breaks its output into lines.
        return ByteBuffer.wrap(
            Base64.getDecoder().decode(base64.replace("\n", "").replace("\r", "")));
      }
      return text == null ? null : UTF_8.newEncoder().encode(CharBuffer.wrap(text));
    } catch (CharacterCodingException e) {
      throw Problem.invalid(name, name + " has an unpaired surrogate; send bytes in " + encoded);
    } catch (IllegalArgumentException e) {
      throw Problem.invalid(encoded, encoded + " must be standard Base64");
    }
  }

  private static boolean isBytes(String name) {
    return RecordJson.type(Command.getClassSchema().getField(name)).getType() == Schema.Type.BYTES;
  }

  private static Problem eitherTextOrBase64(String name) {
    return Problem.invalid(name, "give either " + name + " or " + name + RecordJson.BASE64);
  }
}
