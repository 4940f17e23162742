package io.fencelog.coordinator.streams;

import java.util.Optional;

/** Where to look up a schema id that a request used and the log has not bound. */
public interface SchemaSource {
  /** For the built-in registry, which has nothing that the log does not. */
  SchemaSource NONE = id -> Optional.empty();

  /** The schema's text, if there is such an id. It may block, or throw. */
  Optional<String> find(int id);
}
