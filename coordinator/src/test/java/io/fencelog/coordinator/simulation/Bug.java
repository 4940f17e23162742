package io.fencelog.coordinator.simulation;

/** A fault planted around the real code, to show that the invariants would catch it. */
enum Bug {
  NONE,
  /** Every write reaches the rules with the live lease's token in place of its own. */
  NO_TOKEN_CHECK,
  /** After a crash, the coordinator counts offsets from the start again. */
  REUSED_TOKEN,
  /** The store drops the rows that remember requests. */
  FORGOTTEN_REQUEST_ID,
  /** A client is told that each command was sent at the moment when its reply came. */
  DEADLINE_FROM_REPLY,
  /** A waiter that starts work on an offer ignores its TTL and maximum hold. */
  OFFER_OUTLASTS_ITS_TERMS,
}
