package io.fencelog.coordinator.tools.audit;

import java.util.List;
import java.util.stream.Stream;

/** The first thing that an audit finds wrong. */
final class Difference extends Exception {
  private static final long serialVersionUID = 1;

  private final String[] details;

  Difference(String finding, String... details) {
    super(finding, null, false, false);
    this.details = details;
  }

  List<String> lines() {
    return Stream.concat(
            Stream.of("FAILED: " + getMessage()), Stream.of(details).map(line -> "  " + line))
        .toList();
  }
}
