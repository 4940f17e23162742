package io.fencelog.coordinator.failover;

/**
 * The role for which an instance asks the {@link StickyAssignor}. It travels as a client tag in the
 * instance's subscription, because the assignor may run on any member of the group.
 */
public enum RoleClaim {
  NONE,
  /** A copy of the state, in addition to those of the usual standbys. */
  STANDBY,
  ACTIVE;

  static final String TAG = "fencelog.claim";
}
