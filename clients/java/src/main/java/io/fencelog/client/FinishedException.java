package io.fencelog.client;

/**
 * Every task of a {@linkplain Fencelog#leaseAnyOf pool} has the entry that marks it as finished, so
 * there is nothing left to wait for. While some are only held, a {@link BusyException} is thrown
 * instead.
 */
public final class FinishedException extends FencelogException {
  private static final long serialVersionUID = 1;

  public FinishedException(String message) {
    super(message);
  }
}
