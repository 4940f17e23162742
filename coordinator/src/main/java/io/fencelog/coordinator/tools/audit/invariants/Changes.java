package io.fencelog.coordinator.tools.audit.invariants;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Command;
import io.fencelog.avro.EntryChange;
import io.fencelog.avro.Write;
import io.fencelog.avro.WriteKind;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Checks that the published writes are the acknowledged ones, one for one and in order. */
final class Changes {
  /**
   * A change that was acknowledged.
   *
   * @param value null for a delete
   * @param lastInCommit null unless it is part of a commit
   */
  private record Change(
      AppliedCommand done,
      String resource,
      @Nullable String key,
      @Nullable ByteBuffer value,
      @Nullable Long expectedVersion,
      @Nullable Long version,
      @Nullable Boolean lastInCommit) {
    Promise promise() {
      return lastInCommit == null ? Promise.ONCE : Promise.WHOLE_COMMITS;
    }
  }

  private final Holders holders;
  private final Versions versions;

  /** This turn's changes, and how many of them have been published. */
  private final List<Change> acknowledged = new ArrayList<>();

  private int published;

  Changes(Holders holders, Versions versions) {
    this.holders = holders;
    this.versions = versions;
  }

  void told(AppliedCommand done) throws Violation {
    Command asked = done.command();
    switch (done.outcome().getKind()) {
      case WRITTEN, DELETED ->
          acknowledged.add(
              new Change(
                  done,
                  asked.getResource(),
                  asked.getKey(),
                  asked.getValue(),
                  asked.getExpectedVersion(),
                  done.outcome().getVersion(),
                  null));
      case COMMITTED -> committed(done);
      default -> {}
    }
  }

  private void committed(AppliedCommand commit) throws Violation {
    List<EntryChange> asked = requireNonNullElse(commit.command().getChanges(), List.of());
    List<Long> told = requireNonNullElse(commit.outcome().getVersions(), List.of());
    if (asked.size() != told.size()) {
      throw new Violation(
          Promise.WHOLE_COMMITS, "a commit of {0} changes made {1}", asked.size(), told.size());
    }
    for (int i = 0; i < asked.size(); i++) {
      EntryChange change = asked.get(i);
      String resource = requireNonNullElse(change.getResource(), commit.resources().get(0));
      acknowledged.add(
          new Change(
              commit,
              resource,
              change.getKey(),
              change.getValue(),
              change.getExpectedVersion(),
              told.get(i),
              i == asked.size() - 1));
    }
  }

  void published(Write write, long now) throws Violation {
    if (published == acknowledged.size()) {
      throw new Violation(
          Promise.ONCE, "a write to {0} was published, and not acknowledged", write.getResource());
    }
    boolean beginsCommand = !isAmidCommit();
    Change change = acknowledged.get(published++);
    AppliedCommand done = change.done();
    if ((write.getKind() == WriteKind.DELETED) != (change.value() == null)
        || !write.getResource().equals(change.resource())
        || !write.getKey().equals(requireNonNullElse(change.key(), ""))
        || !Objects.equals(write.getValue(), change.value())
        || !write.getPrincipal().equals(done.principal())
        || !Objects.equals(write.getVersion(), change.version())) {
      throw new Violation(
          change.promise(),
          "a write to {0} is not the one that was acknowledged",
          write.getResource());
    }
    if (!Objects.equals(write.getLastInCommit(), change.lastInCommit())) {
      throw new Violation(
          Promise.WHOLE_COMMITS,
          "a write to {0} has lastInCommit {1} instead of {2}",
          write.getResource(),
          write.getLastInCommit(),
          change.lastInCommit());
    }
    if (!Objects.equals(write.getToken(), done.command().getToken())) {
      throw new Violation(
          Promise.NO_STALE_WRITE,
          "a write to {0} came with token {1}, and was published under {2}",
          write.getResource(),
          done.command().getToken(),
          write.getToken());
    }
    if (beginsCommand && done.resources().size() > 1) {
      holders.used(
          done, now); // A commit needs all of its set, also the members that it leaves alone.
    }
    String root = holders.wrote(write.getResource(), write.getToken(), done.principal(), now);
    if (change.lastInCommit() != null && !done.resources().contains(root)) {
      // Unrelated leases share a token if one step granted them.
      throw new Violation(
          Promise.NO_STALE_WRITE,
          "a commit wrote {0} under the lease on {1}, which it did not name",
          write.getResource(),
          root);
    }
    versions.changed(write, change.expectedVersion());
  }

  /** Checks that a purge's delete does not come among a commit's writes. */
  void requireBetweenCommits() throws Violation {
    if (isAmidCommit()) {
      throw new Violation(
          Promise.WHOLE_COMMITS,
          "the writes of a commit on {0} are not adjacent",
          acknowledged.get(published).resource());
    }
  }

  private boolean isAmidCommit() {
    return published > 0 && Objects.equals(acknowledged.get(published - 1).lastInCommit(), false);
  }

  void endTurn() throws Violation {
    if (published < acknowledged.size()) {
      throw new Violation(
          acknowledged.get(published).promise(),
          "{0} writes were acknowledged, and {1} published",
          acknowledged.size(),
          published);
    }
    acknowledged.clear();
    published = 0;
  }
}
