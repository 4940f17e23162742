package io.fencelog.coordinator.tools.history;

import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.JsonNodeFactory;
import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.rules.LeaseTimeline;
import io.fencelog.coordinator.state.Selection.Row;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.schemas.Protocol;
import io.fencelog.state.Block;
import io.fencelog.state.EndedLease;
import io.fencelog.state.Entry;
import io.fencelog.state.Lease;
import io.fencelog.state.Progress;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.time.Instant;
import java.time.ZoneId;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Base64;
import java.util.Locale;
import java.util.Objects;
import org.apache.kafka.common.utils.Utils;
import org.jspecify.annotations.Nullable;

/** The JSON form of a history. Fields that do not apply are left out. */
final class HistoryJson {
  private static final DateTimeFormatter TIME =
      DateTimeFormatter.ofPattern("uuuu-MM-dd'T'HH:mm:ss.SSSXXX", Locale.ROOT);

  private HistoryJson() {}

  /** An event as JSON. A refusal seldom names a holder, so the token's holder is filled in. */
  static ObjectNode of(Event event, @Nullable String holderOfToken) {
    boolean ofOneEntry =
        event.getKind() == EventKind.REFUSED && !event.getCommand().equals("COMMIT");
    return start(
            event.getKind().name(), event.getResource(), event.getPosition(), event.getAppendTime())
        .put("index", event.getIndex())
        .put("command", event.getCommand())
        .put("key", ofOneEntry ? requireNonNullElse(event.getKey(), "") : event.getKey())
        .put("code", Objects.toString(event.getCode(), null))
        .put("token", event.getToken())
        .put("holder", event.getHolder() != null ? event.getHolder() : holderOfToken)
        .put("principal", event.getPrincipal())
        .put("actor", event.getActor())
        .put("authenticated", event.getAuthenticated())
        .put("cause", Objects.toString(event.getCause(), null))
        .put("reason", event.getReason())
        .put("attempt", event.getAttempt())
        .put("coolDownMs", event.getCoolDownMs())
        .put("delayMs", event.getDelayMs())
        .put("message", event.getMessage())
        .put("shared", event.getShared())
        .put("subtree", event.getSubtree())
        .removeNulls();
  }

  static ObjectNode of(Write write) {
    ObjectNode fact =
        start(
                write.getKind().name(),
                write.getResource(),
                write.getPosition(),
                write.getAppendTime())
            .put("index", write.getIndex())
            .put("key", write.getKey())
            .put("version", write.getVersion())
            .put("token", write.getToken())
            .put("holder", write.getHolder())
            .put("principal", write.getPrincipal())
            .put("authenticated", write.getAuthenticated())
            .put("inGrace", write.getInGrace())
            .put("lastInCommit", write.getLastInCommit())
            .removeNulls();
    return withValue(fact, write.getValue());
  }

  /** Marks a fact about a name as owed to a subtree lease, if that lease is on another name. */
  static ObjectNode via(String root, String resource, ObjectNode fact) {
    return root.equals(resource) ? fact : fact.put("resource", resource).put("via", root);
  }

  /** A live lease that covers a resource. */
  static ObjectNode lease(String resource, long position, Progress last, Row<Lease> row) {
    Lease lease = row.value();
    ObjectNode fact =
        start("LEASE", resource, position, last.getAppendTime())
            .put("state", LeaseTimeline.state(lease, last.getLogTime()).name())
            .put("token", lease.getToken())
            .put("holder", lease.getTerms().getHolder())
            .put("principal", lease.getTerms().getPrincipal())
            .put("authenticated", lease.getTerms().getAuthenticated())
            .put("remainingMs", LeaseTimeline.remainingMs(lease, last.getLogTime()));
    return withExtent(row, resource, fact);
  }

  /** A resource that no live lease covers. It is free, cooling down or being purged. */
  static ObjectNode unleased(String resource, long position, Progress last, StateQueries state) {
    ObjectNode fact = start("LEASE", resource, position, last.getAppendTime()).put("state", "FREE");
    for (Row<Block> row : state.blocksCovering(resource).page(1).rows()) {
      Block block = row.value();
      fact.put("state", "HELD")
          .put("holder", block.getPurging() ? Protocol.PURGE_HOLDER : Protocol.COOL_DOWN_HOLDER)
          .put("remainingMs", Math.max(0, block.getDueAt() - last.getLogTime()));
      withExtent(row, resource, fact);
    }
    EndedLease ended = state.endedLease(fact.path("via").asText(resource));
    return ended == null
        ? fact
        : fact.put("token", ended.getToken()).put("cause", ended.getCause());
  }

  private static ObjectNode withExtent(Row<?> row, String resource, ObjectNode fact) {
    if (row.claim().shared()) {
      fact.put("shared", true);
    }
    if (row.claim().subtree()) {
      fact.put("subtree", true);
    }
    return via(row.resource(), resource, fact);
  }

  static ObjectNode task(String resource, long position, Progress last, TaskInfo task) {
    ObjectNode fact =
        start("TASK", resource, position, last.getAppendTime())
            .put("state", task.getState().name().toLowerCase(Locale.ROOT))
            .put("attempts", task.getAttempts())
            .put("maxAttempts", task.getMaxAttempts())
            .put("delayMs", task.getDelayMs())
            .put("holder", task.getHolder())
            .put("cause", Objects.toString(task.getCause(), null))
            .put("reason", task.getReason())
            .removeNulls();
    return withValue(fact, task.getValue());
  }

  static ObjectNode entry(String resource, String key, Entry entry) {
    ObjectNode fact =
        JsonNodeFactory.instance
            .objectNode()
            .put("kind", "ENTRY")
            .put("resource", resource)
            .put("position", entry.getPosition())
            .put("key", key)
            .put("version", entry.getVersion())
            .put("token", entry.getToken());
    return withValue(fact, entry.getValue());
  }

  static String time(long millis, ZoneId zone) {
    return TIME.format(Instant.ofEpochMilli(millis).atZone(zone));
  }

  static ObjectNode start(String kind, @Nullable String resource, long position, long appendTime) {
    return JsonNodeFactory.instance
        .objectNode()
        .put("kind", kind)
        .put("resource", resource)
        .put("position", position)
        .put("time", time(appendTime, ZoneOffset.UTC));
  }

  private static ObjectNode withValue(ObjectNode fact, @Nullable ByteBuffer value) {
    if (value == null) {
      return fact;
    }
    try {
      return fact.put("value", UTF_8.newDecoder().decode(value.duplicate()).toString());
    } catch (CharacterCodingException e) {
      return fact.put("valueBase64", Base64.getEncoder().encodeToString(Utils.toArray(value)));
    }
  }
}
