package io.fencelog.coordinator.audit;

import java.util.List;

/** The first place where what was published is not what the log gives. */
final class Difference extends Exception {
  private static final long serialVersionUID = 1;

  private final String expected;
  private final String found;

  Difference(String where, String expected, String found) {
    super(where, null, false, false);
    this.expected = expected;
    this.found = found;
  }

  List<String> lines() {
    return List.of(
        "FAILED: " + getMessage(),
        "  the replay gives: " + expected,
        "  the topic has:    " + found);
  }
}
