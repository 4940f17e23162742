package io.fencelog.coordinator.webhook;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Event;
import java.util.LinkedHashSet;
import java.util.Set;

/** Picks the events that say that a lease is at risk, and what became of it. Not thread-safe. */
final class Warnings {
  private static final int MAX_REMEMBERED = 20_000;

  /** The resources whose live lease has had a warning, oldest first. */
  private final Set<String> warned = new LinkedHashSet<>();

  boolean include(Event event) {
    String resource = event.getResource();
    return switch (event.getKind()) {
      case AT_RISK -> {
        warned.add(resource);
        if (warned.size() > MAX_REMEMBERED) {
          warned.remove(warned.iterator().next());
        }
        yield true;
      }
      // The warning may have come from another coordinator, and a maximum hold gives none.
      case RECOVERED, EXPIRED -> {
        warned.remove(resource);
        yield event.getCause() != Cause.UNCONFIRMED && event.getCause() != Cause.RESTORED;
      }
      case RELEASED, REVOKED, TRANSFERRED -> warned.remove(resource);
      case GRANTED -> {
        warned.remove(resource); // Its last lease ended while another coordinator was active.
        yield false;
      }
      default -> false;
    };
  }
}
