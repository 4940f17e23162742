package io.fencelog.client;

import io.fencelog.avro.Outcome;
import java.util.List;

/**
 * What a {@link Commit} did.
 *
 * @param versions each changed entry's new version, in the order of the changes
 * @param submitted what became of the tasks, if it had any
 */
public record Committed(List<Long> versions, Submitted submitted) {
  static Committed of(Outcome outcome) {
    return new Committed(List.copyOf(outcome.getVersions()), Submitted.of(outcome));
  }
}
