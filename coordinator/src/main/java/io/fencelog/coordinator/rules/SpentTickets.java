package io.fencelog.coordinator.rules;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * Keeps a late or repeated acquire from being granted. For the length of the retry window, it
 * remembers each ticket that was released before its acquire arrived, and which resource a ticket
 * was given when the rules chose one for it.
 */
final class SpentTickets {
  private final ExpiringTable tickets;

  SpentTickets(State state, long now) {
    tickets = new ExpiringTable(state.tickets(), now);
  }

  void cancel(String resource, String ticket, Step step) {
    tickets.put(ticketKey(resource, ticket, step), step.now, ByteBuffer.allocate(0));
    spendOnNothing(ticket, step);
  }

  boolean isCancelled(String resource, String ticket, Step step) {
    return tickets.recall(ticketKey(resource, ticket, step), step.now) != null;
  }

  /** Records the resource chosen for a ticket. An empty name just marks the ticket as used. */
  void spend(String ticket, String chosen, Step step) {
    tickets.put(ticketKey("", ticket, step), step.now, ByteBuffer.wrap(chosen.getBytes(UTF_8)));
  }

  /** Marks an unused ticket as used, so that no later acquire can choose a resource with it. */
  void spendOnNothing(String ticket, Step step) {
    if (spentOn(ticket, step) == null) {
      spend(ticket, "", step);
    }
  }

  /** The name that was given to {@link #spend}, or null if the ticket is unused. */
  @Nullable String spentOn(String ticket, Step step) {
    byte[] chosen = tickets.recall(ticketKey("", ticket, step), step.now);
    return chosen == null ? null : new String(chosen, UTF_8);
  }

  private static String ticketKey(String resource, String ticket, Step step) {
    return State.key(resource, State.key(step.principal, ticket));
  }

  void forgetSome(long now) {
    tickets.forgetSome(now);
  }
}
