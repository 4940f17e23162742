package io.fencelog.client;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Outcome;
import java.util.List;

/** What a {@link Commit} did. Immutable. */
public final class Committed {
  private final List<Long> versions;
  private final Submitted submitted;

  Committed(Outcome outcome) {
    versions = List.copyOf(outcome.getVersions());
    submitted =
        new Submitted(
            requireNonNullElse(outcome.getAdded(), List.of()),
            requireNonNullElse(outcome.getExisting(), List.of()));
  }

  /** Each changed entry's new version, in the order of the changes. */
  public List<Long> versions() {
    return versions;
  }

  /** What became of the tasks. Its lists are empty if the commit had none. */
  public Submitted submitted() {
    return submitted;
  }

  @Override
  public String toString() {
    return "Committed[versions " + versions + ", " + submitted + "]";
  }
}
