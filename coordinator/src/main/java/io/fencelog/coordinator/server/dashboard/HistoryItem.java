package io.fencelog.coordinator.server.dashboard;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Write;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * An event or an accepted write, reduced to what a timeline shows. It omits the written value, so
 * the limit on names bounds its size.
 *
 * @param at the append time, in Unix milliseconds
 * @param holder the lease's. In a refusal it is only what the command named, such as the recipient
 *     of a transfer
 * @param principal the lease's. In a refusal it is the sender's
 */
record HistoryItem(
    String resource,
    String kind,
    long position,
    int index,
    long at,
    @Nullable Long token,
    @Nullable String holder,
    @Nullable String principal,
    @Nullable String key,
    @Nullable Long version,
    @Nullable Details details,
    @Nullable Refusal refusal) {
  private static final Set<String> LOSSES = Set.of("EXPIRED", "REVOKED", "TRANSFERRED");

  /** What only an event has. */
  record Details(
      long logTime,
      @Nullable Long remainingMs,
      @Nullable Cause cause,
      @Nullable String actor,
      @Nullable String reason,
      @Nullable Integer attempt,
      @Nullable Long coolDownMs,
      @Nullable Long delayMs,
      @Nullable Boolean shared,
      @Nullable Boolean subtree) {}

  /**
   * What only a refusal has. It stands for the latest of one or more that are alike.
   *
   * @param owner whose the command's token is or was, if the history tells
   * @param id the position and index of the first of them
   */
  record Refusal(
      String command, Code code, @Nullable Owner owner, int times, long firstAt, String id) {
    private static final List<String> CHANGES = List.of("WRITE", "DELETE", "COMMIT");
    private static final Set<Code> FOR_THE_TOKEN =
        Set.of(Code.STALE_TOKEN, Code.UNKNOWN_TOKEN, Code.LEASE_ENDED, Code.FORBIDDEN);

    /** Whether a change was refused because its token was not the sender's live one. */
    boolean fenced() {
      return CHANGES.contains(command) && FOR_THE_TOKEN.contains(code);
    }

    Refusal ownedBy(Owner known) {
      return new Refusal(command, code, known, times, firstAt, id);
    }

    Refusal after(Refusal earlier) {
      Owner known = owner != null ? owner : earlier.owner;
      return new Refusal(command, code, known, earlier.times + 1, earlier.firstAt, earlier.id);
    }
  }

  /** Null for an event without a resource, and for a refusal that is part of ordinary waiting. */
  static @Nullable HistoryItem of(Event event) {
    boolean refused = event.getKind() == EventKind.REFUSED;
    if (event.getResource() == null || (refused && isPartOfWaiting(event))) {
      return null;
    }
    return new HistoryItem(
        event.getResource(),
        event.getKind().name(),
        event.getPosition(),
        event.getIndex(),
        event.getAppendTime(),
        event.getToken(),
        event.getHolder(),
        event.getPrincipal(),
        event.getKey(),
        null,
        new Details(
            event.getLogTime(),
            event.getRemainingMs(),
            event.getCause(),
            event.getActor(),
            event.getReason(),
            event.getAttempt(),
            event.getCoolDownMs(),
            event.getDelayMs(),
            event.getShared(),
            event.getSubtree()),
        refused ? refusalOf(event) : null);
  }

  static HistoryItem of(Write write) {
    return new HistoryItem(
        write.getResource(),
        write.getKind().name(),
        write.getPosition(),
        write.getIndex(),
        write.getAppendTime(),
        write.getToken(),
        write.getHolder(),
        write.getPrincipal(),
        write.getKey(),
        write.getVersion(),
        null,
        null);
  }

  /**
   * A client polls a resource that is held. It also renews and withdraws its ticket, by itself,
   * until it hears that the wait has run out or that the offer has lapsed.
   */
  private static boolean isPartOfWaiting(Event refusal) {
    return refusal.getCode() == Code.HELD
        || refusal.getCode() == Code.UNKNOWN_TICKET
        || (refusal.getCode() == Code.LEASE_ENDED && refusal.getToken() == null);
  }

  private static Refusal refusalOf(Event event) {
    return new Refusal(
        requireNonNullElse(event.getCommand(), "REQUEST"),
        requireNonNullElse(event.getCode(), Code.UNKNOWN),
        null,
        1,
        event.getAppendTime(),
        event.getPosition() + ":" + event.getIndex());
  }

  HistoryItem with(Refusal other) {
    return new HistoryItem(
        resource, kind, position, index, at, token, holder, principal, key, version, details,
        other);
  }

  /** Whose the token is or was, if this item tells. */
  @Nullable Owner owner() {
    if (refusal != null) {
      return refusal.owner();
    }
    return holder == null || principal == null ? null : new Owner(holder, principal);
  }

  /** Whether a holder lost its lease, or was fenced out of a write or commit. */
  boolean incident() {
    return refusal != null ? refusal.fenced() : LOSSES.contains(kind);
  }

  /**
   * Whether both are refusals of one sender, with one token, for one reason. A stale worker's
   * changes all count as one reason, whichever keys they name.
   */
  boolean repeats(HistoryItem other) {
    Refusal earlier = other.refusal;
    return refusal != null
        && earlier != null
        && Objects.equals(token, other.token)
        && resource.equals(other.resource)
        && Objects.equals(principal, other.principal)
        && Objects.equals(holder, other.holder)
        && (refusal.fenced()
            ? earlier.fenced()
            : refusal.code() == earlier.code() && refusal.command().equals(earlier.command()));
  }

  boolean matches(Search search) {
    Owner owner = owner();
    String ownerName = owner == null ? null : owner.holder();
    String wanted = search.holder();
    return (wanted.isEmpty() || wanted.equals(holder) || wanted.equals(ownerName))
        && (search.text().isEmpty()
            || Objects.equals(token, search.token())
            || Stream.of(resource, holder, principal, ownerName)
                .anyMatch(name -> name != null && Search.fold(name).contains(search.text())));
  }
}
