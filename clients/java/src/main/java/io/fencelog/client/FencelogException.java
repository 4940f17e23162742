package io.fencelog.client;

import org.jspecify.annotations.Nullable;

/**
 * The base of this client's errors. It is thrown itself for a fault that trying again will not
 * mend, such as a missing namespace or a Kafka ACL.
 */
public class FencelogException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public FencelogException(String message) {
    super(message);
  }

  public FencelogException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
