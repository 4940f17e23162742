package io.fencelog.coordinator.tools.audit.invariants;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Event;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.coordinator.tools.audit.invariants.ExtentIndex.Member;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import java.nio.ByteBuffer;
import java.util.HashMap;
import java.util.HashSet;
import java.util.Map;
import java.util.Set;

/** Checks that nothing is granted or purged while it is cooling down. */
final class CoolDowns {
  /** Each has the time of its end. No event marks that, so it stays until a grant meets it. */
  private final ExtentIndex begun;

  /** By resource: this turn's releases that asked for a cool-down. */
  private final Map<String, AppliedCommand> asked = new HashMap<>();

  /** The resources that this turn revoked or transferred. */
  private final Set<String> overruled = new HashSet<>();

  CoolDowns(Notes notes) {
    begun = new ExtentIndex(notes, 'C');
  }

  void told(AppliedCommand done) {
    OutcomeKind kind = done.outcome().getKind();
    if (kind == OutcomeKind.REVOKED || kind == OutcomeKind.TRANSFERRED) {
      overruled.add(done.command().getResource());
    } else if (done.command().getCoolDownMs() != null) {
      done.ended().forEach(resource -> asked.put(resource, done));
    }
  }

  /** Starts the cool-down that was published, or the one that was asked for if that is longer. */
  void released(Event release, long now) throws Violation {
    long ms = requireNonNullElse(release.getCoolDownMs(), 0L);
    AppliedCommand done = asked.get(release.getResource());
    if (done != null && done.token() == release.getToken()) {
      ms = Math.max(ms, done.command().getCoolDownMs());
    }
    if (ms > 0) {
      Extent extent = Extent.of(release);
      if (extent.shared()) {
        throw new Violation(Promise.ONE_HOLDER, "{0} was released with a cool-down", extent);
      }
      begun.add(
          extent, release.getToken(), ByteBuffer.allocate(Long.BYTES).putLong(now + ms).array());
    }
  }

  /** Ends the cool-down that an event names. The event must say what it covered. */
  void cutShort(Event end) throws Violation {
    String resource = end.getResource();
    if (!overruled.contains(resource)) {
      throw new Violation(
          Promise.NOT_EARLY, "the cool-down of {0} ended without a revoke or transfer", resource);
    }
    Member coolDown = begun.find(resource, end.getToken());
    if (coolDown == null || !coolDown.extent().equals(Extent.of(end))) {
      throw new Violation(
          Promise.NOT_EARLY, "a cool-down of {0} ended without having begun", Extent.of(end));
    }
    begun.remove(coolDown.extent(), coolDown.token());
  }

  /** Checks that nothing in an extent is cooling down, because it was granted or purged. */
  void requireOver(Extent extent, Promise promise, String deed, long now) throws Violation {
    for (Member met = begun.conflictWith(extent); met != null; met = begun.conflictWith(extent)) {
      long left = met.note().getLong() - now;
      if (left > 0) {
        throw new Violation(
            promise,
            "{0} was {1} with {2} ms of {3} left",
            extent,
            deed,
            left,
            met.extent().equals(extent) ? "its cool-down" : "the cool-down of " + met.extent());
      }
      begun.remove(met.extent(), met.token());
    }
  }

  void endTurn() {
    asked.clear();
    overruled.clear();
  }
}
