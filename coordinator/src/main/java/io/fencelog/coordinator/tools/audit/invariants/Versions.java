package io.fencelog.coordinator.tools.audit.invariants;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;

/** Tracks each entry's latest version. A deleted entry's version is stored negated. */
final class Versions {
  private final Notes notes;

  Versions(Notes notes) {
    this.notes = notes;
  }

  void restored(Command entry) {
    notes.putNumber(
        key(entry), entry.getValue() == null ? -entry.getVersion() : entry.getVersion());
  }

  void changed(Command command, long version) throws Violation {
    String key = key(command);
    long before = notes.number(key, 0);
    if (version != Math.abs(before) + 1) {
      throw new Violation(
          Promise.VERSIONS_COUNT,
          "an entry of {0} went from version {1} to {2}",
          command.getResource(),
          Math.abs(before),
          version);
    }
    Long expected = command.getExpectedVersion();
    if (expected != null && expected != Math.max(0, before)) {
      throw new Violation(
          Promise.VERSIONS_COUNT,
          "an entry of {0} was changed at version {1} by a command that expected {2}",
          command.getResource(),
          Math.max(0, before),
          expected);
    }
    notes.putNumber(key, command.getKind() == CommandKind.DELETE ? -version : version);
  }

  boolean exists(String resource, String key) {
    return notes.number(key(resource, key), 0) > 0;
  }

  private static String key(Command command) {
    return key(command.getResource(), requireNonNullElse(command.getKey(), ""));
  }

  private static String key(String resource, String key) {
    return "version " + resource + "\n" + key;
  }
}
