package io.fencelog.coordinator.server.webhook;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Event;
import java.util.LinkedHashSet;
import java.util.Set;

/** Selects the events that report a lease at risk, and its later fate. Not thread-safe. */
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
      // These are sent even if no warning is remembered: another coordinator may have sent it, and
      // a lease that reaches its maximum hold may have had none.
      case RECOVERED, EXPIRED -> {
        warned.remove(resource);
        yield event.getCause() != Cause.UNCONFIRMED && event.getCause() != Cause.RESTORED;
      }
      case RELEASED, REVOKED, TRANSFERRED -> warned.remove(resource);
      case GRANTED -> {
        // An earlier lease may have ended while another coordinator was active.
        warned.remove(resource);
        yield false;
      }
      default -> false;
    };
  }
}
