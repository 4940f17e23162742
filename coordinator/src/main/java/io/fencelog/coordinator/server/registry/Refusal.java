package io.fencelog.coordinator.server.registry;

/** An error as Confluent's clients expect it, whose code starts with the HTTP status. */
final class Refusal extends RuntimeException {
  static final int SUBJECT_NOT_FOUND = 40401;
  static final int VERSION_NOT_FOUND = 40402;
  static final int SCHEMA_NOT_FOUND = 40403;
  static final int NO_SUCH_ROUTE = 40400;
  static final int INVALID_SCHEMA = 42201;
  static final int INVALID_VERSION = 42202;
  static final int NOT_PERMITTED = 42205;
  static final int NOT_READY = 50300;

  private static final long serialVersionUID = 1;

  private final int code;

  Refusal(int code, String message) {
    super(message, null, false, false);
    this.code = code;
  }

  int code() {
    return code;
  }

  int status() {
    return code / 100;
  }
}
