package io.fencelog.coordinator.server.dashboard;

import static java.util.Objects.requireNonNullElse;

import io.fencelog.avro.Cause;
import io.fencelog.avro.Code;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Write;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * An event or an accepted write, reduced to what a timeline shows. It omits the written value, so
 * the limit on names bounds its size.
 *
 * @param at the append time, in Unix milliseconds
 */
record HistoryItem(
    String resource,
    String kind,
    long position,
    int index,
    long at,
    @Nullable Long token,
    @Nullable String holder,
    @Nullable String key,
    @Nullable Long version,
    @Nullable Details details) {

  /** What only an event has. */
  record Details(
      @Nullable Long remainingMs,
      @Nullable Cause cause,
      @Nullable String command,
      @Nullable Code code,
      @Nullable String actor,
      @Nullable String reason,
      @Nullable Integer attempt,
      @Nullable Long coolDownMs,
      @Nullable Long delayMs,
      @Nullable Boolean shared,
      @Nullable Boolean subtree) {}

  /** Null for an event without a resource, and for a HELD refusal, which polling makes common. */
  static @Nullable HistoryItem of(Event event) {
    if (event.getResource() == null
        || (event.getKind() == EventKind.REFUSED && event.getCode() == Code.HELD)) {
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
        event.getKey(),
        null,
        new Details(
            event.getRemainingMs(),
            event.getCause(),
            event.getCommand(),
            event.getCode(),
            event.getActor(),
            event.getReason(),
            event.getAttempt(),
            event.getCoolDownMs(),
            event.getDelayMs(),
            event.getShared(),
            event.getSubtree()));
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
        write.getKey(),
        write.getVersion(),
        null);
  }

  /** Whether a holder lost its lease, or was fenced out of a write or commit. */
  boolean showsTrouble() {
    if (details == null) {
      return false;
    }
    return switch (requireNonNullElse(details.code(), Code.UNKNOWN)) {
      case STALE_TOKEN, UNKNOWN_TOKEN, LEASE_ENDED ->
          "WRITE".equals(details.command())
              || "DELETE".equals(details.command())
              || "COMMIT".equals(details.command());
      default -> List.of("EXPIRED", "REVOKED", "TRANSFERRED").contains(kind);
    };
  }
}
