package io.fencelog.coordinator.server.dashboard;

import io.fencelog.coordinator.server.access.Scope;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.coordinator.state.StateQueries;
import java.text.Normalizer;
import java.util.List;
import java.util.stream.Stream;

/**
 * Suggests resources that have had a lease and have none now. There is no index of those, so they
 * are found by the start of their names, with accents spelled in either of Unicode's ways.
 */
final class UnheldResources {
  private static final int ROWS_READ = 50;
  private static final int SHOWN = 5;

  private UnheldResources() {}

  static List<String> startingWith(String text, StateQueries state, Scope scope) {
    if (text.isEmpty()) {
      return List.of();
    }
    return Stream.of(
            text,
            Normalizer.normalize(text, Normalizer.Form.NFC),
            Normalizer.normalize(text, Normalizer.Form.NFD))
        .distinct()
        .map(start -> state.endedLeases().under(scope.within(start).prefixes()).page(ROWS_READ))
        .flatMap(page -> page.rows().stream().map(Selection.Row::resource))
        .filter(name -> state.leasesOn(name).count(1) == 0)
        .distinct()
        .limit(SHOWN)
        .toList();
  }
}
