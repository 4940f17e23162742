package io.fencelog.coordinator.server.access;

import java.util.Set;

/**
 * Who is calling, and what they may do.
 *
 * @param authenticated whether they showed a key
 */
public record Caller(String principal, boolean authenticated, Set<Verb> verbs, Scope scope) {
  /** Anyone who reaches a server that has no keys. It is Kafka clients' default principal too. */
  public static final Caller ANONYMOUS = new Caller("", false, Set.of(Verb.values()), Scope.ALL);

  public Caller {
    verbs = Set.copyOf(verbs);
  }
}
