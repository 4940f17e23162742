package io.fencelog.coordinator.log;

import org.jspecify.annotations.Nullable;

/**
 * A problem for the operator to fix. The message is one line that says what happened and what to
 * do, and the command line prints it without a stack trace.
 */
public class OperatorException extends RuntimeException {
  private static final long serialVersionUID = 1;

  public OperatorException(String message) {
    super(message);
  }

  public OperatorException(String message, @Nullable Throwable cause) {
    super(message, cause);
  }
}
