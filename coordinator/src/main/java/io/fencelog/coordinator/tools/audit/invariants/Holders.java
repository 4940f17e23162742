package io.fencelog.coordinator.tools.audit.invariants;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import io.fencelog.schemas.Protocol;
import java.nio.ByteBuffer;

/** Tracks each resource's holder, token and expiry, using only the replies and events. */
final class Holders {
  /**
   * A resource's latest lease.
   *
   * @param safeUntil the log time before which it must not expire
   * @param overAfter the log time after which it must not be used
   */
  private record Latest(
      long token, boolean live, long safeUntil, long overAfter, String principal) {
    static Latest ended(long token) {
      return new Latest(token, false, 0, 0, "");
    }

    /**
     * A live lease. If no time is left, the deadline passed an unknown time ago and part of the
     * grace period may be used up, so the lease may expire at once.
     */
    static Latest live(long token, String principal, long now, long remainingMs, long graceMs) {
      long over = now + remainingMs + graceMs;
      return new Latest(token, true, remainingMs > 0 ? over : now, over, principal);
    }

    boolean isLive(long candidate) {
      return live && token == candidate;
    }
  }

  private final Notes notes;

  Holders(Notes notes) {
    this.notes = notes;
  }

  void restored(String resource, long token) {
    save(resource, Latest.ended(token));
  }

  void granted(Event grant, long now) throws Violation {
    String resource = grant.getResource();
    long token = grant.getToken();
    Latest before = load(resource);
    if (token <= before.token() || token > Protocol.MAX_TOKEN) {
      throw new Violation(
          Promise.TOKENS_RISE,
          "{0} was granted under token {1}, after {2}",
          resource,
          token,
          before.token());
    }
    if (token != grant.getPosition()) {
      throw new Violation(
          Promise.TOKENS_RISE, "token {0} of {1} is not its position", token, resource);
    }
    if (before.live()) {
      throw new Violation(
          Promise.ONE_HOLDER, "{0} was granted while token {1} was live", resource, before.token());
    }
    save(
        resource,
        Latest.live(token, grant.getPrincipal(), now, grant.getRemainingMs(), grant.getGraceMs()));
  }

  void ended(Event end, long now) throws Violation {
    String resource = end.getResource();
    Latest lease = load(resource);
    if (end.getCause() == Cause.RESTORED && !lease.live()) {
      return; // The lease was granted in the log from before the restore.
    }
    if (!lease.isLive(end.getToken())) {
      throw new Violation(
          Promise.ONE_HOLDER,
          "token {0} of {1} ended without being live",
          end.getToken(),
          resource);
    }
    if (end.getKind() == EventKind.EXPIRED && now < lease.safeUntil()) {
      throw new Violation(
          Promise.FULL_TERM,
          "token {0} of {1} expired {2} ms early",
          lease.token(),
          resource,
          lease.safeUntil() - now);
    }
    save(resource, Latest.ended(lease.token()));
  }

  /** Checks that a lease is over, because a client was told that it is. */
  void requireEnded(String resource, long token) throws Violation {
    if (load(resource).isLive(token)) {
      throw new Violation(
          Promise.ONE_HOLDER,
          "a client was told that token {0} of {1} had ended, and it is still live",
          token,
          resource);
    }
  }

  /** Records the terms that a client was told for a new lease, and returns whether it is live. */
  boolean confirmed(String resource, long token, Outcome told, long now) throws Violation {
    Latest lease = load(resource);
    if (lease.isLive(token)) {
      renew(resource, lease, told, now);
    }
    return lease.isLive(token);
  }

  void renewed(String resource, Outcome renewal, long now) throws Violation {
    renew(resource, load(resource), renewal, now);
  }

  private void renew(String resource, Latest lease, Outcome renewal, long now) throws Violation {
    if (!lease.isLive(renewal.getToken()) || now > lease.overAfter()) {
      throw new Violation(
          Promise.ONE_HOLDER,
          "token {0} of {1} was renewed after its end",
          renewal.getToken(),
          resource);
    }
    save(
        resource,
        Latest.live(
            lease.token(), lease.principal(), now, renewal.getRemainingMs(), renewal.getGraceMs()));
  }

  /** Checks that a purge finds no live lease, and keeps its position as the token to exceed. */
  void purged(String resource, long position) throws Violation {
    Latest lease = load(resource);
    if (lease.live()) {
      throw new Violation(
          Promise.SAFE_PURGES, "{0} was purged while token {1} was live", resource, lease.token());
    }
    if (position <= lease.token()) {
      throw new Violation(
          Promise.TOKENS_RISE,
          "{0} was purged under token {1}, after {2}",
          resource,
          position,
          lease.token());
    }
    save(resource, Latest.ended(position));
  }

  /** Checks a commit's token, as a write's is checked, for each resource that it names. */
  void used(Done commit, long now) throws Violation {
    for (String resource : commit.resources()) {
      wrote(resource, commit.command().getToken(), commit.principal(), now);
    }
  }

  /** Checks a write. The token and principal must be the request's, not the published write's. */
  void wrote(String resource, long token, String principal, long now) throws Violation {
    Latest lease = load(resource);
    if (!lease.isLive(token)) {
      throw new Violation(
          Promise.NO_STALE_WRITE,
          "{0} was written under token {1}, while the live token was {2}",
          resource,
          token,
          lease.live() ? lease.token() : "none");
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
  }

  private Latest load(String resource) {
    ByteBuffer note = notes.get("lease " + resource);
    return note == null
        ? Latest.ended(0)
        : new Latest(
            note.getLong(),
            note.get() != 0,
            note.getLong(),
            note.getLong(),
            UTF_8.decode(note).toString());
  }

  private void save(String resource, Latest lease) {
    byte[] principal = lease.principal().getBytes(UTF_8);
    notes.put(
        "lease " + resource,
        ByteBuffer.allocate(3 * Long.BYTES + 1 + principal.length)
            .putLong(lease.token())
            .put((byte) (lease.live() ? 1 : 0))
            .putLong(lease.safeUntil())
            .putLong(lease.overAfter())
            .put(principal)
            .array());
  }
}
