package io.fencelog.coordinator.streams;

import java.util.Optional;

/** Where to look up a schema id that a request used and the log has not bound. */
public interface SchemaSource {
  /** The source for the built-in registry, which has only the schemas that the log has bound. */
  SchemaSource NONE = id -> Optional.empty();

  /** The schema's text, if there is such an id. It may block, or throw. */
  Optional<String> find(int id);
}
