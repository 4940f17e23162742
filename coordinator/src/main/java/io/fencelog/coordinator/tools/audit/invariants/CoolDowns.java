package io.fencelog.coordinator.tools.audit.invariants;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Event;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Checks that nothing is granted or purged while it is cooling down. */
final class CoolDowns {
  private final Notes notes;

  /** By resource: this turn's releases that asked for a cool-down. */
  private final Map<String, Done> asked = new HashMap<>();

  /** The resources that this turn revoked or transferred. */
  private final Set<String> overruled = new HashSet<>();

  CoolDowns(Notes notes) {
    this.notes = notes;
  }

  void told(Done done) {
    OutcomeKind kind = done.outcome().getKind();
    if (kind == OutcomeKind.REVOKED || kind == OutcomeKind.TRANSFERRED) {
      overruled.add(done.command().getResource());
    } else if (done.command().getCoolDownMs() != null) {
      done.ended().forEach(resource -> asked.put(resource, done));
    }
  }

  /** Starts the cool-down that was published, or the one that was asked for if that is longer. */
  void released(Event release, long now) {
    long ms = requireNonNullElse(release.getCoolDownMs(), 0L);
    Done done = asked.get(release.getResource());
    if (done != null && done.token() == release.getToken()) {
      ms = Math.max(ms, done.command().getCoolDownMs());
    }
    if (ms > 0) {
      notes.putNumbers(name(release.getResource()), now + ms);
    }
  }

  void cutShort(String resource) throws Violation {
    if (!overruled.contains(resource)) {
      throw new Violation(
          Promise.NOT_EARLY, "the cool-down of {0} ended without a revoke or transfer", resource);
    }
    notes.putNumbers(name(resource), 0);
  }

  /** Checks that a resource is not cooling down, because it was granted or purged. */
  void requireOver(String resource, Promise promise, String deed, long now) throws Violation {
    long left = notes.number(name(resource), 0) - now;
    if (left > 0) {
      throw new Violation(
          promise, "{0} was {1} with {2} ms of its cool-down left", resource, deed, left);
    }
  }

  void endTurn() {
    asked.clear();
    overruled.clear();
  }

  private static String name(String resource) {
    return "cool-down " + resource;
  }
}
