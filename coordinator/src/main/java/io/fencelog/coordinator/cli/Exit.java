package io.fencelog.coordinator.cli;

/** The exit codes, on which scripts rely. */
final class Exit {
  static final int DONE = 0;
  static final int FAILED = 1;
  static final int USAGE = 2;
  static final int UNAVAILABLE = 12;

  private Exit() {}
}
