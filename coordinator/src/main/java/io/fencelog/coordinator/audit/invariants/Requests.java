package io.fencelog.coordinator.audit.invariants;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNull;

import io.fencelog.avro.EventKind;
import io.fencelog.avro.Request;
import io.fencelog.coordinator.audit.invariants.Violation.Promise;
import io.fencelog.schemas.Codec;
import io.fencelog.schemas.Framing;
import io.fencelog.schemas.MalformedException;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.WireSchema;
import java.util.HashMap;
import java.util.Map;
import org.apache.avro.Schema;

/** Decodes requests from the log's raw bytes, with the schemas that the log's headers bind. */
final class Requests {
  private final Map<Integer, String> texts = new HashMap<>();
  private final Map<Integer, Codec<Request>> codecs = new HashMap<>();

  /**
   * Records a turn's schema bindings. The first text for an id wins, and a record that was not read
   * as a request binds nothing.
   */
  void bind(Turn turn) {
    if (turn.value() == null
        || turn.events().stream().anyMatch(event -> event.getKind() == EventKind.MALFORMED)) {
      return;
    }
    turn.headers()
        .forEach(
            (name, text) -> {
              if (name.startsWith(Protocol.SCHEMA_HEADER_PREFIX)) {
                String id = name.substring(Protocol.SCHEMA_HEADER_PREFIX.length());
                texts.putIfAbsent(Integer.valueOf(id), new String(text, UTF_8));
              }
            });
  }

  /** The request in a record that had an effect. */
  Request read(Turn turn) throws Violation {
    try {
      int id = Framing.schemaId(turn.value());
      String text = texts.get(id);
      if (text == null) {
        throw new MalformedException("schema id " + id + " is not bound");
      }
      return codecs
          .computeIfAbsent(id, unused -> codec(text))
          .unframe(requireNonNull(turn.value()));
    } catch (MalformedException e) {
      throw new Violation(
          Promise.ONCE, "a record took effect that is no request: {0}", e.getMessage());
    }
  }

  /** A writer's defaults play no part in reading, so a log may bind a schema with invalid ones. */
  private static Codec<Request> codec(String text) {
    Schema writer = new Schema.Parser().setValidateDefaults(false).parse(text);
    return WireSchema.REQUEST.codec().writtenWith(writer);
  }
}
