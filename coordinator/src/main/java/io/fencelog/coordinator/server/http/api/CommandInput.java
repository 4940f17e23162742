package io.fencelog.coordinator.server.http.api;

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
import io.fencelog.coordinator.server.http.Authorizer;
import io.fencelog.coordinator.server.http.Input;
import io.fencelog.coordinator.server.http.JsonCall;
import io.fencelog.coordinator.server.http.Problem;
import io.fencelog.schemas.CommandShape;
import io.fencelog.schemas.Protocol;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharacterCodingException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.EnumMap;
import java.util.HashSet;
import java.util.LinkedHashMap;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.regex.Pattern;
import java.util.stream.IntStream;
import org.apache.avro.Schema;
import org.apache.avro.specific.SpecificRecordBase;
import org.jspecify.annotations.Nullable;

/**
 * Turns a request into a command. The fields come from {@link CommandRoute} and their types from
 * the schema, so this class names only those that have a rule of their own. Limits that an operator
 * can change are checked by the rules.
 */
public final class CommandInput {
  private static final String IDEMPOTENCY_KEY = "Idempotency-Key";
  private static final Pattern KEY = Pattern.compile("[ -~]{1," + Protocol.MAX_NAME_BYTES + "}");
  private static final long MAX_MS = Commands.LONGEST.toMillis();

  /** Numbers that must not be zero. */
  private static final Set<String> NEVER_ZERO = Set.of("token", "ifToken", "ttlMs", "maxHoldMs");

  /** Numbers that make a command conditional, and so must not be null by mistake. */
  private static final Set<String> PRECONDITIONS =
      Set.of("ifToken", "expectedVersion", "finishedBefore");

  /** Fields for which false means left out, so that the command still fits rule version 1. */
  private static final Set<String> FLAGS = Set.of("shared", "subtree");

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
          if (RecordJson.type(field).getType() == Schema.Type.BYTES) {
            names.add(jsonName + RecordJson.BASE64);
          }
          if (name.equals("resources")) {
            LISTS.add(jsonName);
          }
          if (route == CommandRoute.ACQUIRE
              && (name.equals("resource") || name.equals("queue") || !name.equals(jsonName))) {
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
  public static List<String> fields(CommandRoute route) {
    return requireNonNull(ROUTE_FIELDS.get(route));
  }

  /** The fields that a nested object takes. */
  public static List<String> fields(Schema record) {
    List<String> names = new ArrayList<>();
    for (Schema.Field field : record.getFields()) {
      names.add(field.name());
      if (RecordJson.type(field).getType() == Schema.Type.BYTES) {
        names.add(field.name() + RecordJson.BASE64);
      }
    }
    return names;
  }

  /** Whether a field of this name is a list of names, on any route. */
  public static boolean isList(String field) {
    return LISTS.contains(field);
  }

  static Command read(CommandRoute route, JsonCall call) {
    return command(route, route.isQuery() ? call.query(fields(route)) : call.body(fields(route)));
  }

  public static Command command(CommandRoute route, Input input) {
    return switch (route) {
      case ACQUIRE -> acquire(input);
      case RENEW, RELEASE -> leaseReference(route, input);
      default -> {
        CommandKind kind = route.kinds().get(0);
        if (route == CommandRoute.COMMIT || route == CommandRoute.PURGE) {
          input.oneOf("resource", route == CommandRoute.COMMIT ? "resources" : "prefix");
        } else if (CommandShape.of(kind).required().contains("resource")) {
          required("resource", input.name("resource"));
        }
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
      boolean given = FLAGS.contains(name) ? input.flag(name) : input.has(name);
      if (given && !own.containsKey(name)) {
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
    if (input.has("queue")) {
      input.exclude("queue", "resource", "resources", "token");
    } else if (!withdraws || input.has("resource") || input.has("resources")) {
      input.oneOf("resource", "resources");
    }
    Command command = parse(route.kinds().get(0), input);
    if ((command.getToken() == null) == (command.getTicket() == null)) {
      throw Problem.invalid("token", "give either token or ticket");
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
    if (FLAGS.contains(name)) {
      return input.flag(name) ? true : null;
    }
    Schema type = RecordJson.type(field);
    return switch (type.getType()) {
      case STRING -> {
        if (name.equals("after")) {
          yield input.text(name);
        }
        yield CommandShape.mayBeEmpty(field.name()) ? input.nameOrNull(name) : input.name(name);
      }
      case ARRAY -> isList(name) ? input.names(name) : records(name, type.getElementType(), input);
      case RECORD -> {
        Input object = input.object(name);
        yield object == null ? null : record(name, type, object);
      }
      case ENUM -> {
        List<String> symbols =
            type.getEnumSymbols().stream().filter(s -> !s.equals("UNKNOWN")).toList();
        String symbol = input.symbol(name, symbols);
        yield symbol == null ? null : RecordJson.constant(type, symbol);
      }
      case BOOLEAN -> input.bool(name);
      case INT -> {
        Long number =
            input.number(
                name, 1, name.equals("limit") ? Protocol.MAX_ITEMS : Protocol.MAX_ATTEMPTS);
        yield number == null ? null : Integer.valueOf(number.intValue());
      }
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

  private static @Nullable List<SpecificRecordBase> records(String name, Schema type, Input input) {
    List<Input> objects = input.objects(name);
    return objects == null
        ? null
        : IntStream.range(0, objects.size())
            .mapToObj(i -> record(name + "[" + i + "]", type, objects.get(i)))
            .toList();
  }

  private static SpecificRecordBase record(String path, Schema type, Input object) {
    SpecificRecordBase record = RecordJson.newRecord(type);
    try {
      for (Schema.Field field : type.getFields()) {
        Object value = value(field.name(), field, object);
        record.put(field.pos(), field.hasDefaultValue() ? value : required(field.name(), value));
      }
    } catch (Problem problem) {
      throw problem.within(path);
    }
    return record;
  }

  /**
   * The caller, who must be allowed to do this to all that the command is about. A prefix that
   * allows a name allows its whole subtree too, so a subtree needs no check of its own.
   */
  static Caller caller(Authorizer authorizer, Verb verb, Command command) {
    Caller caller = authorizer.require(verb);
    List<String> subjects = subjects(command);
    if (subjects.isEmpty() && !caller.scope().equals(Scope.ALL)) {
      throw Problem.forbidden(
          "a key with prefixes must name the resource; to take up a transfer, renew its token");
    }
    subjects.forEach(subject -> authorizer.require(verb, subject));
    if (command.getSubmit() != null) {
      authorizer.require(verb, command.getSubmit().getQueue() + '/');
    }
    return caller;
  }

  /** The resources that a command names, or else the prefix of all that it may touch. */
  static List<String> subjects(Command command) {
    if (command.getQueue() != null) {
      return List.of(command.getQueue() + '/');
    }
    return command.getPrefix() != null ? List.of(command.getPrefix()) : Commands.resources(command);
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
