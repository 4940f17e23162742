package io.fencelog.client;

/**
 * There is nothing left to wait for: every task of a {@linkplain Fencelog#leaseAnyOf pool} has the
 * entry that marks it as finished, or a {@link TaskQueue} has no task that is ready, delayed or
 * running. While some are only held, a {@link BusyException} is thrown instead.
 */
public final class FinishedException extends FencelogException {
  private static final long serialVersionUID = 1;

  public FinishedException(String message) {
    super(message);
  }
}
