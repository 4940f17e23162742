package io.fencelog.client.internal;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;

/** What a coordinator might say. */
public final class Outcomes {
  private Outcomes() {}

  public static Outcome plain(OutcomeKind kind) {
    var outcome = new Outcome();
    outcome.setKind(kind);
    return outcome;
  }

  public static Outcome lease(OutcomeKind kind, long token, long remainingMs, long ttlMs) {
    Outcome outcome = plain(kind);
    outcome.setToken(token);
    outcome.setRemainingMs(remainingMs);
    outcome.setTtlMs(ttlMs);
    return outcome;
  }

  public static Outcome written(long version) {
    Outcome outcome = plain(OutcomeKind.WRITTEN);
    outcome.setVersion(version);
    return outcome;
  }

  public static Outcome refused(Code code) {
    return Answer.refusal(code, null).outcome();
  }

  public static Outcome leaseEnded(Cause cause) {
    Outcome outcome = refused(Code.LEASE_ENDED);
    outcome.setCause(cause);
    return outcome;
  }

  public static Outcome notice(OutcomeKind kind, String resource, String ticket, long token) {
    Outcome outcome = plain(kind);
    outcome.setResource(resource);
    outcome.setTicket(ticket);
    outcome.setToken(token);
    return outcome;
  }
}
