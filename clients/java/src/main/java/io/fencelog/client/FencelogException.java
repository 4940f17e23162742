package io.fencelog.client;

import org.jspecify.annotations.Nullable;

/**
 * The base class of this client's errors. It is thrown directly for a fault that a retry will not
 * fix, such as a missing namespace or a denial by a Kafka ACL.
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
