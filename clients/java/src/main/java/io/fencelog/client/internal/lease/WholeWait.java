package io.fencelog.client.internal.lease;

import java.time.Duration;

/** An HTTP caller's wait for a lease, which can take several tickets if its connection breaks. */
public final class WholeWait {
  private final Duration length;
  private final long start = System.nanoTime();

  /** Begins now. */
  public WholeWait(Duration length) {
    this.length = length;
  }

  public Duration left() {
    Duration left = length.minusNanos(System.nanoTime() - start);
    return left.isNegative() ? Duration.ZERO : left;
  }

  /**
   * Whether the refusal of a retried acquire may only mean that its ticket was withdrawn, or
   * lapsed, after the first try's connection broke. The caller never saw a grant, so it is safe to
   * ask again with a new ticket.
   */
  public boolean lostItsTicket(String code) {
    return code.equals("LEASE_ENDED") || (code.equals("HELD") && !left().isZero());
  }
}
