package io.fencelog.coordinator.tools.audit.invariants;

import io.fencelog.avro.Command;
import io.fencelog.avro.Event;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Write;
import io.fencelog.avro.WriteKind;
import io.fencelog.coordinator.tools.audit.invariants.ExtentIndex.Member;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import java.util.ArrayDeque;
import java.util.Collections;
import java.util.Deque;

/** Checks that a purge takes only what was asked for and is over, and leaves no entry of it. */
final class Purges {
  private final Holders holders;
  private final CoolDowns coolDowns;
  private final Versions versions;
  private final Tasks tasks;

  /** This turn's purge commands, each as many times as it has resources yet to be published. */
  private final Deque<AppliedCommand> acknowledged = new ArrayDeque<>();

  /** The purges that have entries left, each with its position as its token. */
  private final ExtentIndex underWay;

  Purges(Notes notes, Holders holders, CoolDowns coolDowns, Versions versions, Tasks tasks) {
    underWay = new ExtentIndex(notes, 'P');
    this.holders = holders;
    this.coolDowns = coolDowns;
    this.versions = versions;
    this.tasks = tasks;
  }

  void told(AppliedCommand done) {
    if (done.outcome().getKind() == OutcomeKind.PURGED) {
      acknowledged.addAll(Collections.nCopies(done.outcome().getPurged(), done));
    }
  }

  void purged(Event purge, long now) throws Violation {
    String resource = purge.getResource();
    AppliedCommand done = acknowledged.poll();
    if (done == null || !covers(done.command(), resource)) {
      throw new Violation(Promise.SAFE_PURGES, "{0} was purged without being asked for", resource);
    }
    Extent extent = Extent.plain(resource);
    requireOver(extent);
    holders.purged(extent, purge.getPosition());
    coolDowns.requireOver(extent, Promise.SAFE_PURGES, "purged", now);
    tasks.purged(resource, done.command().getFinishedBefore());
    underWay.add(extent, purge.getPosition());
    endIfEmpty(resource);
  }

  private static boolean covers(Command purge, String resource) {
    return purge.getPrefix() != null
        ? resource.startsWith(purge.getPrefix())
        : resource.equals(purge.getResource());
  }

  /** Whether a resource was purged, and still has entries to be deleted. */
  boolean isUnderWay(String resource) {
    return position(resource) >= 0;
  }

  /** Checks a write to a resource whose purge is under way. */
  void deleted(Write write) throws Violation {
    String resource = write.getResource();
    if (write.getKind() != WriteKind.DELETED || !versions.exists(resource, write.getKey())) {
      throw new Violation(
          Promise.SAFE_PURGES,
          "the purge of {0} did something other than delete an entry",
          resource);
    }
    if (write.getToken() != position(resource) || write.getLastInCommit() != null) {
      throw new Violation(
          Promise.SAFE_PURGES,
          "a delete from {0} under token {1} is not marked as that of the purge at position {2}",
          resource,
          write.getToken(),
          position(resource));
    }
    versions.changed(write, null);
    endIfEmpty(resource);
  }

  /** Checks that no earlier purge within an extent has entries left, as it is being used again. */
  void requireOver(Extent extent) throws Violation {
    Member purge = underWay.conflictWith(extent);
    if (purge != null) {
      String resource = purge.extent().name();
      throw new Violation(
          Promise.SAFE_PURGES,
          "{0} was used again while its purge had {1} entries left",
          resource,
          versions.count(resource));
    }
  }

  void endTurn() throws Violation {
    if (!acknowledged.isEmpty()) {
      throw new Violation(
          Promise.SAFE_PURGES,
          "{0} purges were acknowledged, and not published",
          acknowledged.size());
    }
  }

  private void endIfEmpty(String resource) {
    if (versions.count(resource) == 0) {
      versions.forget(resource);
      underWay.remove(Extent.plain(resource), position(resource));
    }
  }

  private long position(String resource) {
    Member purge = underWay.conflictWith(Extent.plain(resource));
    return purge == null ? -1 : purge.token();
  }
}
