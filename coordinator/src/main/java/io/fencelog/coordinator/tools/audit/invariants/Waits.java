package io.fencelog.coordinator.tools.audit.invariants;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.fencelog.avro.Command;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.UUID;
import java.util.stream.Stream;

/**
 * Remembers what each waiting ticket asked for. A ticket may be sent again with other flags or
 * members, and the replies do not show whether that kept the first waiter alive or replaced one
 * that had lapsed. So each different ask is kept until the ticket gets an offer.
 */
final class Waits {
  private final Notes notes;

  Waits(Notes notes) {
    this.notes = notes;
  }

  /** Notes an acquire that was queued. A set is filed under its least name, as its offer is. */
  void add(AppliedCommand queued) {
    Command acquire = queued.command();
    List<String> names =
        acquire.getResource() != null ? List.of(acquire.getResource()) : acquire.getResources();
    Extent least = Extent.of(Collections.min(names), acquire);
    byte[] members = String.join("\n", names).getBytes(UTF_8);
    byte[] note =
        ByteBuffer.allocate(2 + members.length)
            .put((byte) (least.shared() ? 1 : 0))
            .put((byte) (least.subtree() ? 1 : 0))
            .put(members)
            .array();
    notes.put(
        prefix(least.name(), queued.principal(), acquire.getTicket())
            + UUID.nameUUIDFromBytes(note),
        note);
  }

  /** Forgets a ticket, and returns the members of each ask that it had made. */
  List<List<Extent>> take(String least, String principal, String ticket) {
    String prefix = prefix(least, principal, ticket);
    List<List<Extent>> asks = new ArrayList<>();
    for (Notes.Note note = notes.first(prefix); note != null; note = notes.first(prefix)) {
      boolean shared = note.body().get() != 0;
      boolean subtree = note.body().get() != 0;
      asks.add(
          Stream.of(UTF_8.decode(note.body()).toString().split("\n", -1))
              .map(name -> new Extent(name, shared, subtree))
              .toList());
      notes.delete(note.key());
    }
    return asks;
  }

  private static String prefix(String least, String principal, String ticket) {
    return "W" + least + "\n" + principal + "\n" + ticket + "\n";
  }
}
