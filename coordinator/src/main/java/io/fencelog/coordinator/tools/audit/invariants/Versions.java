package io.fencelog.coordinator.tools.audit.invariants;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.avro.Write;
import io.fencelog.avro.WriteKind;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/** Tracks each entry's latest version, and how many entries each resource has. */
final class Versions {
  /**
   * A resource's entries.
   *
   * @param era how many times it has been purged. A version from an earlier era is forgotten
   * @param count those that are not deleted
   */
  private record Stock(long era, long count) {}

  private final Notes notes;

  Versions(Notes notes) {
    this.notes = notes;
  }

  void restored(Command entry) {
    String resource = entry.getResource();
    String key = requireNonNullElse(entry.getKey(), "");
    Stock stock = stock(resource);
    long after = entry.getValue() == null ? -entry.getVersion() : entry.getVersion();
    save(resource, key, stock, version(resource, key, stock), after);
  }

  void changed(Write write, @Nullable Long expected) throws Violation {
    String resource = write.getResource();
    Stock stock = stock(resource);
    long before = version(resource, write.getKey(), stock);
    if (write.getVersion() != Math.abs(before) + 1) {
      throw new Violation(
          Promise.VERSIONS_COUNT,
          "an entry of {0} went from version {1} to {2}",
          resource,
          Math.abs(before),
          write.getVersion());
    }
    if (expected != null && expected != Math.max(0, before)) {
      throw new Violation(
          Promise.VERSIONS_COUNT,
          "an entry of {0} was changed at version {1} by a command that expected {2}",
          resource,
          Math.max(0, before),
          expected);
    }
    long after = write.getKind() == WriteKind.DELETED ? -write.getVersion() : write.getVersion();
    save(resource, write.getKey(), stock, before, after);
  }

  boolean exists(String resource, String key) {
    return version(resource, key, stock(resource)) > 0;
  }

  /** How many of a resource's entries are not deleted. */
  long count(String resource) {
    return stock(resource).count();
  }

  /** Starts the versions of a resource that has no entries again at 1. */
  void forget(String resource) {
    notes.putNumbers("entries " + resource, stock(resource).era() + 1, 0);
  }

  private Stock stock(String resource) {
    ByteBuffer note = notes.get("entries " + resource);
    return note == null ? new Stock(0, 0) : new Stock(note.getLong(), note.getLong());
  }

  /** An entry's version, negated if it is deleted, or 0 if it has none. */
  private long version(String resource, String key, Stock stock) {
    ByteBuffer note = notes.get(name(resource, key));
    return note == null || note.getLong() != stock.era() ? 0 : note.getLong();
  }

  private void save(String resource, String key, Stock stock, long before, long after) {
    notes.putNumbers(name(resource, key), stock.era(), after);
    if ((before > 0) != (after > 0)) {
      notes.putNumbers("entries " + resource, stock.era(), stock.count() + (after > 0 ? 1 : -1));
    }
  }

  private static String name(String resource, String key) {
    return "version " + resource + "\n" + key;
  }
}
