package io.fencelog.client;

import java.util.List;

/** What became of some submitted tasks. Immutable. */
public final class Submitted {
  private final List<String> added;
  private final List<String> existing;

  Submitted(List<String> added, List<String> existing) {
    this.added = List.copyOf(added);
    this.existing = List.copyOf(existing);
  }

  /** The ids that were new. */
  public List<String> added() {
    return added;
  }

  /** The ids that the queue had already, in any state, and that were left alone. */
  public List<String> existing() {
    return existing;
  }

  @Override
  public String toString() {
    return "Submitted[added " + added + ", existing " + existing + "]";
  }
}
