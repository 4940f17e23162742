package io.fencelog.coordinator.rules;

import static io.fencelog.schemas.Protocol.SCHEMA_HEADER_PREFIX;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fencelog.avro.Code;
import io.fencelog.avro.Limits;
import io.fencelog.avro.Request;
import io.fencelog.avro.Settings;
import io.fencelog.schemas.Codec;
import io.fencelog.schemas.Framing;
import io.fencelog.schemas.MalformedException;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.WireSchema;
import io.fencelog.state.Binding;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.OptionalInt;
import java.util.TreeMap;

/**
 * The bindings from schema ids to schemas. They are recorded in the log itself, in record headers,
 * so neither a decision nor an audit needs a schema registry.
 */
final class SchemaBindings {
  private static final int MAX_BINDINGS = 1_000;

  private final Table<Binding> table;
  private final Map<Integer, KnownSchema> bound = new HashMap<>();

  SchemaBindings(Table<Binding> table, RuleVersion version) {
    this.table = table;
    table.forEach(
        (id, row) -> bound.put(Integer.valueOf(id), KnownSchema.of(row.getText(), version)));
  }

  /** Reads a record's value by a schema that is bound, or that the record's headers offer. */
  Request decode(LogRecord record, RuleVersion version) throws RequestRefusedException {
    try {
      return codec(Framing.schemaId(record.value()), record, version)
          .unframe(requireNonNull(record.value()));
    } catch (MalformedException e) {
      throw new RequestRefusedException(Code.MALFORMED, String.valueOf(e.getMessage()));
    }
  }

  private Codec<Request> codec(int id, LogRecord record, RuleVersion version)
      throws RequestRefusedException {
    KnownSchema schema = bound.get(id);
    if (schema == null) {
      byte[] offered = record.headers().get(SCHEMA_HEADER_PREFIX + id);
      if (offered == null) {
        throw new RequestRefusedException(
            Code.UNKNOWN_SCHEMA,
            "schema id " + id + " is not bound: if the registry has it, send this again shortly",
            OptionalInt.of(id));
      }
      schema = parse(id, offered, version);
    }
    Codec<Request> codec = schema.requests();
    if (codec == null) {
      throw new RequestRefusedException(
          Code.MALFORMED, "schema id " + id + " is not a request's schema");
    }
    return codec;
  }

  /** The new bindings in a record's headers. If one is refused, all are. */
  Map<Integer, KnownSchema> offered(LogRecord record, RuleVersion version)
      throws RequestRefusedException {
    Map<Integer, KnownSchema> added = new TreeMap<>();
    for (var header : record.headers().entrySet()) {
      if (header.getKey().startsWith(SCHEMA_HEADER_PREFIX)) {
        int id = Envelope.number(header.getKey().substring(SCHEMA_HEADER_PREFIX.length()));
        if (id < 0) {
          throw new RequestRefusedException(
              Code.MALFORMED, SCHEMA_HEADER_PREFIX + " must be followed by an id");
        }
        KnownSchema schema = parse(id, header.getValue(), version);
        KnownSchema earlier = bound.containsKey(id) ? bound.get(id) : added.putIfAbsent(id, schema);
        if (earlier != null && !earlier.sameAs(schema)) {
          throw new RequestRefusedException(
              Code.SCHEMA_REFUSED, "id " + id + " is bound to another schema");
        }
        if (bound.size() + added.size() > MAX_BINDINGS) {
          throw new RequestRefusedException(
              Code.SCHEMA_REFUSED, "more than " + MAX_BINDINGS + " schemas");
        }
      }
    }
    return added;
  }

  void save(Map<Integer, KnownSchema> added) {
    bound.putAll(added);
    added.forEach((id, schema) -> table.put(id.toString(), new Binding(schema.text())));
  }

  private static KnownSchema parse(int id, byte[] text, RuleVersion version)
      throws RequestRefusedException {
    try {
      return KnownSchema.of(new String(text, UTF_8), version);
    } catch (MalformedException e) {
      throw new RequestRefusedException(
          Code.SCHEMA_REFUSED, "schema id " + id + ": " + e.getMessage());
    }
  }

  /** Whether each id in the settings is bound, or about to be, to its version's schema. */
  boolean areShipped(Settings settings, Map<Integer, KnownSchema> offered) {
    return WireSchema.all(RuleVersion.of(settings)).stream()
        .allMatch(
            wire -> {
              KnownSchema schema =
                  offered.getOrDefault(wire.id(settings), bound.get(wire.id(settings)));
              return schema != null && schema.is(wire);
            });
  }

  /** Settings with the lowest ids that are bound, or about to be, to a version's schemas. */
  Settings find(RuleVersion version, Limits limits, Map<Integer, KnownSchema> offered)
      throws RequestRefusedException {
    Map<Integer, KnownSchema> all = new TreeMap<>(bound);
    all.putAll(offered);
    List<Integer> ids = new ArrayList<>();
    for (WireSchema<?> wire : WireSchema.all(version)) {
      ids.add(
          all.entrySet().stream()
              .filter(binding -> binding.getValue().is(wire))
              .findFirst()
              .orElseThrow(SchemaBindings::missing)
              .getKey());
    }
    return new Settings(version.number(), limits, ids.get(0), ids.get(1), ids.get(2), ids.get(3));
  }

  static RequestRefusedException missing() {
    return new RequestRefusedException(Code.SCHEMA_REFUSED, "a shipped schema is missing");
  }

  /** The texts of the schemas in the settings, by id. */
  Map<Integer, String> texts(Settings settings) {
    Map<Integer, String> texts = new TreeMap<>();
    for (WireSchema<?> wire : WireSchema.ALL) {
      texts.put(wire.id(settings), requireNonNull(bound.get(wire.id(settings))).text());
    }
    return texts;
  }
}
