package io.fencelog.bench.systems;

import java.util.List;
import java.util.Locale;

/** What a system is asked to do. docs/performance.md says how each system does it. */
public enum Workload {
  WRITE(1, 64, 1_000),
  RENEW(1, 64, 1_000),
  CYCLE(1, 64, 1_000),
  /** Takes a task from a queue, then stores its result and finishes it. */
  TASKS(64, 1_000),
  /** Contenders for one resource, each with a client of its own. */
  HANDOFF(16),
  /** Writes from separate clients, with one in flight on each. */
  CLIENTS(100),
  /** Writes at a fixed rate. */
  PACED(1_000, 10_000);

  @SuppressWarnings("ImmutableEnumChecker") // List.of is.
  private final List<Integer> levels;

  Workload(Integer... levels) {
    this.levels = List.of(levels);
  }

  /** How many are in flight or, if it is paced, how many start in a second. */
  public List<Integer> levels() {
    return levels;
  }

  public boolean opensClients() {
    return this == HANDOFF || this == CLIENTS;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT);
  }
}
