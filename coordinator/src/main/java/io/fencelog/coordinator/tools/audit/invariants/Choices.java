package io.fencelog.coordinator.tools.audit.invariants;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Event;
import io.fencelog.avro.Outcome;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import io.fencelog.schemas.Protocol;
import java.util.HashMap;
import java.util.Map;

/** Checks that an ACQUIRE_ANY got a resource that was listed and lacked its unlessKey entry. */
final class Choices {
  private final Notes notes;
  private final Versions versions;

  /** By resource: the key that must have no entry when this turn's outputs reach its grant. */
  private final Map<String, String> unlessKeys = new HashMap<>();

  Choices(Notes notes, Versions versions) {
    this.notes = notes;
    this.versions = versions;
  }

  void told(Command command, Outcome grant, String principal, long position, long now)
      throws Violation {
    boolean any = command.getKind() == CommandKind.ACQUIRE_ANY;
    if (!any && command.getKind() != CommandKind.ACQUIRE_HANDED) {
      return;
    }
    String resource = grant.getResource();
    if (resource == null || (any && !command.getResources().contains(resource))) {
      throw new Violation(
          Promise.ONE_HOLDER, "{0} was granted without being asked for", String.valueOf(resource));
    }
    // Only a ticket's first use is checked. A repeat just returns the same grant, whose holder may
    // have written the entry by now.
    String ticket = "ticket " + principal + "\n" + command.getTicket();
    long first = notes.number(ticket, -1);
    if (first < 0 || now - first > Protocol.RETRY_WINDOW_MS) {
      notes.putNumbers(ticket, now);
      if (command.getUnlessKey() != null && grant.getToken() == position) {
        unlessKeys.put(resource, command.getUnlessKey());
      }
    }
  }

  /** A grant with an attempt was chosen by a queue, whatever else its ticket was then sent with. */
  void granted(Event grant) throws Violation {
    String resource = grant.getResource();
    String key = unlessKeys.remove(resource);
    if (key != null && grant.getAttempt() == null && versions.exists(resource, key)) {
      throw new Violation(
          Promise.ONCE, "{0} was taken as unfinished, though it had the entry {1}", resource, key);
    }
  }
}
