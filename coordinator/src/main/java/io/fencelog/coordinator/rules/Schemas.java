package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.Protocol.SCHEMA_HEADER_PREFIX;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Code;
import io.fencelog.avro.Command;
import io.fencelog.avro.Request;
import io.fencelog.avro.Settings;
import io.fencelog.schemas.Codec;
import io.fencelog.schemas.Framing;
import io.fencelog.schemas.MalformedException;
import io.fencelog.schemas.WireSchema;
import io.fencelog.state.Binding;
import java.util.HashMap;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;
import org.jspecify.annotations.Nullable;

/**
 * The bindings from schema ids to schemas. They are recorded in the log itself, in record headers,
 * so neither a decision nor an audit needs a schema registry.
 */
final class Schemas {
  private static final int MAX_BINDINGS = 1_000;

  private final Table<Binding> table;
  private final Map<Integer, KnownSchema> bound = new HashMap<>();

  Schemas(Table<Binding> table) {
    this.table = table;
    table.forEach((id, row) -> bound.put(Integer.valueOf(id), KnownSchema.of(row.getText())));
  }

  /** Reads a record's value by a schema that is bound, or that the record's headers offer. */
  Request decode(LogRecord record) throws Unreadable {
    Request request;
    try {
      request =
          codec(Framing.schemaId(record.value()), record).unframe(requireNonNull(record.value()));
    } catch (MalformedException e) {
      throw new Unreadable(Code.MALFORMED, String.valueOf(e.getMessage()));
    }
    // This comes before any other check, since newer rules may accept what these would refuse.
    for (Command command : request.getCommands()) {
      Settings settings = Validation.settings(command);
      if (settings != null) {
        RuleVersion.requireKnown(settings);
      }
    }
    return request;
  }

  private Codec<Request> codec(int id, LogRecord record) throws Unreadable {
    KnownSchema schema = bound.get(id);
    if (schema == null) {
      byte[] offered = record.headers().get(SCHEMA_HEADER_PREFIX + id);
      if (offered == null) {
        throw new Unreadable(
            Code.UNKNOWN_SCHEMA,
            "schema id " + id + " is not bound: if the registry has it, send this again shortly",
            OptionalInt.of(id));
      }
      schema = parse(id, offered);
    }
    Codec<Request> codec = schema.requests();
    if (codec == null) {
      throw new Unreadable(Code.MALFORMED, "schema id " + id + " is not a request's schema");
    }
    return codec;
  }

  /**
   * Binds every schema in the record's headers, or none of them if one is refused.
   *
   * @param needed settings whose schemas must be bound afterwards, if any
   */
  void bind(LogRecord record, @Nullable Settings needed) throws Unreadable {
    Map<Integer, KnownSchema> added = new TreeMap<>();
    for (var header : record.headers().entrySet()) {
      if (header.getKey().startsWith(SCHEMA_HEADER_PREFIX)) {
        int id = Envelope.number(header.getKey().substring(SCHEMA_HEADER_PREFIX.length()));
        if (id < 0) {
          throw new Unreadable(Code.MALFORMED, SCHEMA_HEADER_PREFIX + " must be followed by an id");
        }
        KnownSchema schema = parse(id, header.getValue());
        KnownSchema earlier = bound.containsKey(id) ? bound.get(id) : added.putIfAbsent(id, schema);
        if (earlier != null && !earlier.sameAs(schema)) {
          throw new Unreadable(Code.SCHEMA_REFUSED, "id " + id + " is bound to another schema");
        }
        if (bound.size() + added.size() > MAX_BINDINGS) {
          throw new Unreadable(Code.SCHEMA_REFUSED, "more than " + MAX_BINDINGS + " schemas");
        }
      }
    }
    if (needed != null && !areShipped(needed, added)) {
      throw new Unreadable(Code.SCHEMA_REFUSED, "a shipped schema is missing");
    }
    bound.putAll(added);
    added.forEach((id, schema) -> table.put(id.toString(), new Binding(schema.text())));
  }

  private static KnownSchema parse(int id, byte[] text) throws Unreadable {
    try {
      return KnownSchema.of(new String(text, UTF_8));
    } catch (MalformedException e) {
      throw new Unreadable(Code.SCHEMA_REFUSED, "schema id " + id + ": " + e.getMessage());
    }
  }

  /** Whether each schema id in the settings is bound to the schema that this code writes with. */
  boolean areShipped(Settings settings) {
    return areShipped(settings, bound);
  }

  private static boolean areShipped(Settings settings, Map<Integer, KnownSchema> schemas) {
    return WireSchema.ALL.stream()
        .allMatch(
            wire -> {
              KnownSchema schema = schemas.get(wire.id(settings));
              return schema != null && schema.is(wire);
            });
  }

  /** The texts of the schemas in the settings, by id. */
  Map<Integer, String> shipped(Settings settings) {
    Map<Integer, String> texts = new TreeMap<>();
    for (WireSchema<?> wire : WireSchema.ALL) {
      texts.put(wire.id(settings), requireNonNull(bound.get(wire.id(settings))).text());
    }
    return texts;
  }
}
