package io.fencelog.coordinator.rules;

import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Outcome;

/**
 * Is told, during a step, what a {@link Decision} does not show. Nothing comes back from it, so it
 * cannot change one. It must not throw, block, or keep or change what it is given.
 */
public interface Observer {
  Observer NONE = new Observer() {};

  /** A command was decided, rather than answered from memory. */
  default void decided(CommandKind kind, Outcome outcome) {}

  /** A lease was renewed, this long after its grant or its last renewal. */
  default void renewed(long afterMs, long ttlMs) {}
}
