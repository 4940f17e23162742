package io.fencelog.client;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Outcome;
import java.util.List;

/**
 * What became of some submitted tasks.
 *
 * @param added the ids that were new
 * @param existing the ids that the queue had already, in any state, and that were left alone
 */
public record Submitted(List<String> added, List<String> existing) {
  static Submitted of(Outcome outcome) {
    return new Submitted(
        List.copyOf(requireNonNullElse(outcome.getAdded(), List.of())),
        List.copyOf(requireNonNullElse(outcome.getExisting(), List.of())));
  }
}
