package io.fencelog.client;

import io.fencelog.avro.Code;

/**
 * A command was refused and had no effect, for a reason with no exception of its own: bad input, a
 * value past a limit, someone else's lease, or nothing to delete or revoke.
 */
public final class RefusedException extends FencelogException {
  private static final long serialVersionUID = 1;

  private final Code code;

  public RefusedException(String message, Code code) {
    super(message);
    this.code = code;
  }

  /** Why, as a code that stays the same when the wording changes. */
  public Code code() {
    return code;
  }
}
