package io.fencelog.coordinator.faults;

import static io.fencelog.coordinator.faults.Fault.Target.BROKERS;
import static io.fencelog.coordinator.faults.Fault.Target.CLIENTS;
import static io.fencelog.coordinator.faults.Fault.Target.COORDINATORS;
import static io.fencelog.coordinator.faults.Fault.Target.TOOLS;

import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;

/**
 * The kinds of fault. Each names its target, and then any others that must be left alone while it
 * lasts. A fault that expects a certain reaction leaves the brokers alone: an outage could bring on
 * that reaction, or prevent it.
 */
enum Fault {
  KILL_BROKER(BROKERS),
  FREEZE_BROKER(BROKERS),
  CUT_BROKER(BROKERS),
  CUT_BROKER_FROM_PEERS(BROKERS),
  CHANGE_LEADER(BROKERS),
  KILL_ALL_BROKERS(BROKERS),
  FREEZE_TWO_BROKERS(BROKERS),

  KILL_COORDINATOR(COORDINATORS),
  FREEZE_COORDINATOR(COORDINATORS),
  CUT_COORDINATOR(COORDINATORS),
  CUT_COORDINATOR_FROM_BROKER(COORDINATORS),
  STOP_COORDINATOR(COORDINATORS),
  DELETE_STATE(COORDINATORS),

  FLIP_STATE(COORDINATORS, BROKERS),
  TRUNCATE_STATE(COORDINATORS, BROKERS),
  OUTDATE_STATE(COORDINATORS, BROKERS),
  SWAP_STATE(COORDINATORS, BROKERS),
  CLONE_STATE(COORDINATORS, BROKERS),
  FOREIGN_STATE(COORDINATORS, BROKERS, TOOLS),
  FILL_DISK(COORDINATORS, BROKERS),

  /** A delayed client's record would make the log's clock jump, which may end a lease early. */
  CREATE_TIME(COORDINATORS, BROKERS, CLIENTS),
  COMPACT_LOG(COORDINATORS, BROKERS),
  LIMIT_RETENTION(COORDINATORS, BROKERS),

  KILL_CLIENT(CLIENTS),
  FREEZE_CLIENT(CLIENTS),
  CUT_CLIENT(CLIENTS),
  CUT_CLIENT_FROM_BROKER(CLIENTS),
  STOP_REGISTRY(CLIENTS, TOOLS),

  KILL_BACKUP(TOOLS, BROKERS),
  KILL_TRIM(TOOLS, BROKERS),
  KILL_RESTORE(TOOLS, BROKERS);

  /** What is broken, with the average pause between two of its faults. */
  enum Target {
    COORDINATORS(25),
    TOOLS(120),
    CLIENTS(5),
    BROKERS(35);

    final int restSeconds;

    Target(int restSeconds) {
      this.restSeconds = restSeconds;
    }
  }

  final Target target;

  /** The target and those that are left alone, in the order of their declaration. */
  @SuppressWarnings("ImmutableEnumChecker") // Nothing changes it.
  final Set<Target> occupies;

  Fault(Target target, Target... leftAlone) {
    this.target = target;
    this.occupies = EnumSet.of(target, leftAlone);
  }

  /** Whether it outlasts Kafka's one-minute timeouts, which a short run has no time for. */
  boolean isLong() {
    return this == KILL_ALL_BROKERS || this == FREEZE_TWO_BROKERS;
  }

  @Override
  public String toString() {
    return name().toLowerCase(Locale.ROOT).replace('_', '-');
  }
}
