package io.fencelog.client;

/** Where a {@link Lease} stands, as its own client sees it. */
public enum LeaseState {
  /** Renewals are being confirmed. */
  HELD,
  /** Still held, but less than a quarter of the TTL is left. A renewal makes it held again. */
  AT_RISK,
  /** Over, without the holder having asked. This is final. */
  LOST,
  /** Given up by its holder. This is final. */
  RELEASED
}
