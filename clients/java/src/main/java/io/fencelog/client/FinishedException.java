package io.fencelog.client;

/**
 * Every resource of the list has the entry named by {@link LeaseRequest#unlessKey}, so there is
 * nothing left to wait for. While some are only held, a {@link BusyException} is thrown instead.
 */
public final class FinishedException extends FencelogException {
  private static final long serialVersionUID = 1;

  public FinishedException(String message) {
    super(message);
  }
}
