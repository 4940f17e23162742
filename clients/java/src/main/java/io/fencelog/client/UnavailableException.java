package io.fencelog.client;

import org.jspecify.annotations.Nullable;

/**
 * No answer came, so <b>the outcome is unknown</b>: the command may have taken effect, and still
 * may. To try a write again safely, give it an {@linkplain Change#idempotencyKey idempotency key}
 * or an {@linkplain Change#expectedVersion expected version}.
 */
public final class UnavailableException extends FencelogException {
  private static final long serialVersionUID = 1;

  public UnavailableException(String message) {
    super(message);
  }

  public UnavailableException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
