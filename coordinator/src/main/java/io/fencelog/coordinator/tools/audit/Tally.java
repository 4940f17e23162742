package io.fencelog.coordinator.tools.audit;

import io.fencelog.avro.Code;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.rules.Decision;
import java.time.Instant;
import java.util.List;

/** The range that an audit has covered, and what was in it. */
final class Tally {
  private long records;
  private long firstPosition;
  private long firstTime;
  private long lastPosition;
  private long lastTime;
  private long commands;
  private long grants;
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
      accepted++;
      inGrace += write.getInGrace() ? 1 : 0;
    }
    boolean unread = false;
    for (Event event : decision.events()) {
      grants += event.getKind() == EventKind.GRANTED ? 1 : 0;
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
        commands +=
            reply.getOutcomes().stream()
                .filter(outcome -> outcome.getFirstPosition() == null)
                .count();
      }
    }
  }

  private static boolean isFencedOff(Event event) {
    Code code = event.getCode();
    return (code == Code.STALE_TOKEN || code == Code.UNKNOWN_TOKEN || code == Code.LEASE_ENDED)
        && ("WRITE".equals(event.getCommand()) || "DELETE".equals(event.getCommand()));
  }

  long records() {
    return records;
  }

  List<String> lines() {
    if (records == 0) {
      return List.of();
    }
    return List.of(
        "Range:    positions %s to %s, from %s to %s"
            .formatted(
                firstPosition,
                lastPosition,
                Instant.ofEpochMilli(firstTime),
                Instant.ofEpochMilli(lastTime)),
        "Counts:   %s commands, %s grants, %s writes accepted (%s in grace), %s refused for their token, %s malformed records"
            .formatted(commands, grants, accepted, inGrace, fencedOff, malformed));
  }
}
