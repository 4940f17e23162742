package io.fencelog.coordinator.tools.audit.invariants;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.EventKind;
import io.fencelog.avro.Request;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import io.fencelog.schemas.Catalogue;
import io.fencelog.schemas.Framing;
import io.fencelog.schemas.MalformedException;
import io.fencelog.schemas.Protocol;
import io.fencelog.schemas.WireSchema;

/** Decodes requests from the log's raw bytes, with the schemas that the log's headers bind. */
final class Requests {
  private final Catalogue schemas = new Catalogue();

  /**
   * Records a turn's schema bindings. The first text for an id wins, and a record that was not read
   * as a request binds nothing.
   */
  void bind(ObservedStep step) {
    if (step.value() == null
        || step.events().stream().anyMatch(event -> event.getKind() == EventKind.MALFORMED)) {
      return;
    }
    step.headers()
        .forEach(
            (name, text) -> {
              if (name.startsWith(Protocol.SCHEMA_HEADER_PREFIX)) {
                int id = Integer.parseInt(name.substring(Protocol.SCHEMA_HEADER_PREFIX.length()));
                if (!schemas.has(id)) {
                  schemas.bind(id, new String(text, UTF_8));
                }
              }
            });
  }

  /** The request in a record that had an effect. */
  Request read(ObservedStep step) throws Violation {
    try {
      Request request = schemas.decode(WireSchema.REQUEST, step.value());
      if (request == null) {
        throw new MalformedException(
            "schema id " + Framing.schemaId(step.value()) + " is not bound");
      }
      return request;
    } catch (MalformedException e) {
      throw new Violation(
          Promise.ONCE, "a record took effect that is no request: {0}", e.getMessage());
    }
  }
}
