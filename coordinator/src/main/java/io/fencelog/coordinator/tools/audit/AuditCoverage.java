package io.fencelog.coordinator.tools.audit;

import io.fencelog.avro.Code;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.rules.Decision;
import java.time.Instant;
import java.util.ArrayList;
import java.util.EnumMap;
import java.util.List;
import java.util.Map;

/** The range that an audit has covered, and what was in it. */
final class AuditCoverage {
  private long records;
  private long firstPosition;
  private long firstTime;
  private long lastPosition;
  private long lastTime;
  private long commands;
  private final Map<EventKind, Long> events = new EnumMap<>(EventKind.class);
  private long taskGrants;
  private long subtreeGrants;
  private long commits;
  private long published;
  private long accepted;
  private long inGrace;
  private long fencedOff;
  private long malformed;

  void add(long position, long appendTime, Decision decision) {
    if (records++ == 0) {
      firstPosition = position;
      firstTime = appendTime;
    }
    lastPosition = position;
    lastTime = appendTime;
    for (Write write : decision.writes()) {
      published++;
      inGrace += write.getInGrace() ? 1 : 0;
    }
    boolean unread = false;
    for (Event event : decision.events()) {
      events.merge(event.getKind(), 1L, Long::sum);
      taskGrants += event.getKind() == EventKind.GRANTED && event.getAttempt() != null ? 1 : 0;
      subtreeGrants += isGrant(event) && event.getSubtree() != null ? 1 : 0;
      unread |= event.getKind() == EventKind.MALFORMED;
      fencedOff += isFencedOff(event) ? 1 : 0;
    }
    if (unread) {
      malformed++;
      return;
    }
    for (Decision.Delivery delivery : decision.deliveries()) {
      Reply reply = delivery.reply();
      if (reply.getRequestId() != null && !reply.getRepeat()) {
        reply.getOutcomes().forEach(this::count);
      }
    }
  }

  private void count(Outcome outcome) {
    if (outcome.getFirstPosition() != null) {
      return;
    }
    commands++;
    switch (outcome.getKind()) {
      case WRITTEN, DELETED -> accepted++;
      case COMMITTED -> {
        commits++;
        accepted += outcome.getVersions().size();
      }
      default -> {}
    }
  }

  private static boolean isGrant(Event event) {
    return event.getKind() == EventKind.GRANTED || event.getKind() == EventKind.GRANTED_SHARED;
  }

  private static boolean isFencedOff(Event event) {
    Code code = event.getCode();
    return (code == Code.STALE_TOKEN || code == Code.UNKNOWN_TOKEN || code == Code.LEASE_ENDED)
        && List.of("WRITE", "DELETE", "COMMIT").contains(event.getCommand());
  }

  long records() {
    return records;
  }

  List<String> lines() {
    if (records == 0) {
      return List.of();
    }
    List<String> lines = new ArrayList<>();
    lines.add(
        "Range:    positions %s to %s, from %s to %s"
            .formatted(
                firstPosition,
                lastPosition,
                Instant.ofEpochMilli(firstTime),
                Instant.ofEpochMilli(lastTime)));
    lines.add(
        "Counts:   %s commands, %s grants, %s writes accepted (%s in grace), %s refused for their token, %s malformed records"
            .formatted(
                commands,
                events(EventKind.GRANTED) + events(EventKind.GRANTED_SHARED),
                accepted,
                inGrace,
                fencedOff,
                malformed));
    if (events(EventKind.GRANTED_SHARED) + subtreeGrants > 0) {
      lines.add(
          "Grants:   %s shared, %s of subtrees"
              .formatted(events(EventKind.GRANTED_SHARED), subtreeGrants));
    }
    if (commits > 0) {
      lines.add("Commits:  %s accepted".formatted(commits));
    }
    if (events(EventKind.TASK_SUBMITTED) + taskGrants + events(EventKind.TASK_RETRIED) > 0) {
      lines.add(
          "Tasks:    %s submitted, %s grants, %s finished, %s failed, %s retried"
              .formatted(
                  events(EventKind.TASK_SUBMITTED),
                  taskGrants,
                  events(EventKind.TASK_FINISHED),
                  events(EventKind.TASK_FAILED),
                  events(EventKind.TASK_RETRIED)));
    }
    if (events(EventKind.PURGED) > 0) {
      // Only a purge publishes writes that no outcome lists.
      lines.add(
          "Purged:   %s resources, with %s entries"
              .formatted(events(EventKind.PURGED), published - accepted));
    }
    return lines;
  }

  private long events(EventKind kind) {
    return events.getOrDefault(kind, 0L);
  }
}
