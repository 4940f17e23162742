package io.fencelog.coordinator.tools.audit.invariants;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.coordinator.tools.audit.invariants.ExtentIndex.Member;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import java.nio.ByteBuffer;
import java.util.List;
import org.jspecify.annotations.Nullable;

/** Tracks each live lease's extent, principal and expiry, using only the replies and events. */
final class Holders {
  /**
   * A live lease.
   *
   * @param safeUntil the log time before which it must not expire
   * @param overAfter the log time after which it must not be used
   */
  private record Lease(
      Extent extent, long token, long safeUntil, long overAfter, String principal) {
    static @Nullable Lease of(@Nullable Member member) {
      if (member == null) {
        return null;
      }
      ByteBuffer note = member.note();
      return new Lease(
          member.extent(),
          member.token(),
          note.getLong(),
          note.getLong(),
          UTF_8.decode(note).toString());
    }

    /**
     * A lease's note. If no time is left, the deadline passed an unknown time ago and part of the
     * grace period may be used up, so the lease may expire at once.
     */
    static byte[] note(String principal, long now, long remainingMs, long graceMs) {
      long over = now + remainingMs + graceMs;
      byte[] name = principal.getBytes(UTF_8);
      return ByteBuffer.allocate(2 * Long.BYTES + name.length)
          .putLong(remainingMs > 0 ? over : now)
          .putLong(over)
          .put(name)
          .array();
    }
  }

  private final ExtentIndex live;
  private final Tokens tokens;

  Holders(Notes notes, Tokens tokens) {
    live = new ExtentIndex(notes, 'L');
    this.tokens = tokens;
  }

  void granted(Event grant, long now) throws Violation {
    Extent extent = Extent.of(grant);
    if (extent.shared() != (grant.getKind() == EventKind.GRANTED_SHARED)) {
      throw new Violation(
          Promise.ONE_HOLDER, "the grant of {0} was published as {1}", extent, grant.getKind());
    }
    tokens.granted(grant);
    requireVacant(extent, Promise.ONE_HOLDER, "granted");
    live.add(
        extent,
        grant.getToken(),
        Lease.note(grant.getPrincipal(), now, grant.getRemainingMs(), grant.getGraceMs()));
  }

  void purged(Extent extent, long position) throws Violation {
    requireVacant(extent, Promise.SAFE_PURGES, "purged");
    tokens.purged(extent, position);
  }

  private void requireVacant(Extent extent, Promise promise, String deed) throws Violation {
    Member rival = live.conflictWith(extent);
    if (rival != null) {
      throw new Violation(
          promise,
          "{0} was {1} while token {2} was live on {3}",
          extent,
          deed,
          rival.token(),
          rival.extent());
    }
  }

  void ended(Event end, long now) throws Violation {
    Extent extent = Extent.of(end);
    Lease lease = find(end.getResource(), end.getToken());
    if (end.getCause() == Cause.RESTORED && lease == null) {
      return; // The lease was granted in the log from before the restore.
    }
    if (lease == null || !lease.extent().equals(extent)) {
      throw new Violation(
          Promise.ONE_HOLDER, "token {0} of {1} ended without being live", end.getToken(), extent);
    }
    if (end.getKind() == EventKind.EXPIRED && now < lease.safeUntil()) {
      throw new Violation(
          Promise.FULL_TERM,
          "token {0} of {1} expired {2} ms early",
          lease.token(),
          extent,
          lease.safeUntil() - now);
    }
    live.remove(extent, lease.token());
    tokens.ended(end);
  }

  /** Checks that a lease is over, because a client was told that it is. */
  void requireEnded(String resource, long token) throws Violation {
    if (live.find(resource, token) != null) {
      throw new Violation(
          Promise.ONE_HOLDER,
          "a client was told that token {0} of {1} had ended, and it is still live",
          token,
          resource);
    }
  }

  /** Records the terms that a client was told for new leases, but for those that have ended. */
  void confirmed(AppliedCommand grant, long now) throws Violation {
    for (String resource : grant.resources()) {
      Lease lease = find(resource, grant.token());
      if (lease != null) {
        renew(resource, lease, grant, now);
      }
    }
  }

  void renewed(AppliedCommand renewal, long now) throws Violation {
    for (String resource : renewal.resources()) {
      renew(resource, find(resource, renewal.token()), renewal, now);
    }
  }

  private void renew(String resource, @Nullable Lease lease, AppliedCommand done, long now)
      throws Violation {
    if (lease == null || now > lease.overAfter()) {
      throw new Violation(
          Promise.ONE_HOLDER, "token {0} of {1} was renewed after its end", done.token(), resource);
    }
    // A list may name leases of several kinds, and then its one outcome describes the last.
    Outcome renewal = done.outcome();
    List<String> names = done.resources();
    Extent told = Extent.of(resource, renewal);
    if (resource.equals(names.get(names.size() - 1)) && !told.equals(lease.extent())) {
      throw new Violation(
          Promise.AS_ASKED,
          "a client was told that it held {0}, and held {1}",
          told,
          lease.extent());
    }
    live.update(
        lease.extent(),
        lease.token(),
        Lease.note(lease.principal(), now, renewal.getRemainingMs(), renewal.getGraceMs()));
  }

  /** Checks a commit's token for each resource that it names. Here a shared lease will do. */
  void used(AppliedCommand commit, long now) throws Violation {
    long token = commit.command().getToken();
    for (String resource : commit.resources()) {
      requireUsable(find(resource, token), resource, token, commit.principal(), now);
    }
  }

  /**
   * Checks a write, and returns the resource of the lease that covers it. The token and principal
   * must be the request's, not the published write's.
   */
  String wrote(String resource, long token, String principal, long now) throws Violation {
    Lease lease = requireUsable(covering(resource), resource, token, principal, now);
    if (lease.extent().shared()) {
      throw new Violation(
          Promise.NO_STALE_WRITE,
          "{0} was written under token {1}, which is shared",
          resource,
          token);
    }
    return lease.extent().name();
  }

  private Lease requireUsable(
      @Nullable Lease lease, String resource, long token, String principal, long now)
      throws Violation {
    if (lease == null || lease.token() != token) {
      Lease other = covering(resource);
      throw new Violation(
          Promise.NO_STALE_WRITE,
          "{0} was written under token {1}, while the live token was {2}",
          resource,
          token,
          other == null ? "none" : other.token() + ", on " + other.extent());
    }
    if (now > lease.overAfter()) {
      throw new Violation(
          Promise.NO_STALE_WRITE,
          "{0} was written {1} ms after the grace of token {2}",
          resource,
          now - lease.overAfter(),
          token);
    }
    if (!principal.equals(lease.principal())) {
      throw new Violation(
          Promise.NO_STALE_WRITE,
          "{0} was written by \"{1}\" under the lease of \"{2}\"",
          resource,
          principal,
          lease.principal());
    }
    return lease;
  }

  private @Nullable Lease find(String resource, long token) {
    return Lease.of(live.find(resource, token));
  }

  /** A lease that covers a name. If it is exclusive, there is no other. */
  private @Nullable Lease covering(String resource) {
    return Lease.of(live.conflictWith(Extent.plain(resource)));
  }
}
