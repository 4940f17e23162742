package io.fencelog.coordinator.rules;

/**
 * The log is beyond these rules, so that any answer might be wrong. Bad input never causes this: it
 * gets a refusal.
 */
public final class CannotDecideException extends RuntimeException {
  private static final long serialVersionUID = 1;

  CannotDecideException(String message) {
    super(message);
  }
}
