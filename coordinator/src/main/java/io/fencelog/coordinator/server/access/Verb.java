package io.fencelog.coordinator.server.access;

import java.util.Locale;

/** A kind of thing that a key may do. None implies another. */
public enum Verb {
  /** Read, status, lists and streams. */
  READ,
  /** Acquire, renew, release, write, delete, commit, submit and retry. */
  LEASE,
  /** Revoke and transfer, whoever holds the lease. */
  ADMIN,
  /** Remove resources for good. */
  PURGE;

  /** The verb with this name, in any case. */
  public static Verb parse(String name) {
    for (Verb verb : values()) {
      if (verb.name().equalsIgnoreCase(name.strip())) {
        return verb;
      }
    }
    throw new IllegalArgumentException("a verb is read, lease, admin or purge, not '" + name + "'");
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
