package io.fencelog.client.internal;

import io.fencelog.client.FencelogException;

/**
 * An acquire's ticket was withdrawn, or lapsed, while its connection was broken. The caller never
 * saw a grant, so it is safe to ask again with a new ticket.
 */
public final class TicketLostException extends FencelogException {
  private static final long serialVersionUID = 1;

  public TicketLostException() {
    super("the acquire was withdrawn when its connection broke");
  }
}
