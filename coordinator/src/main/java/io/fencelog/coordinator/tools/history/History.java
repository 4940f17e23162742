package io.fencelog.coordinator.tools.history;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.rules.Claim;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.state.Selection;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.tools.history.TokenOwners.Grant;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.coordinator.tools.replay.Source;
import io.fencelog.state.Lease;
import io.fencelog.state.Progress;
import java.util.Collection;
import java.util.List;
import java.util.Map;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One resource's history, as JSON objects. It comes from a replay rather than from the writes and
 * events topics, so it shows what the log proves, and needs no coordinator.
 */
public final class History {
  private final Source source;
  private final String resource;
  private final @Nullable String key;
  private final Meter meter;

  /** Creates a history. If a key is given, it covers only that entry. */
  public History(Source source, String resource, @Nullable String key, Meter meter) {
    this.source = source;
    this.resource = resource;
    this.key = key;
    this.meter = meter;
  }

  /**
   * Reports each change of a lease that covers the resource, of its task or of an entry, and each
   * refused write or commit, in log order. Bounds are inclusive.
   */
  public Coverage changes(Moment since, Moment until, Consumer<ObjectNode> listener) {
    var span = new Span(since, until);
    try (var replay = new Replay();
        var grants = new TokenOwners()) {
      return new SpanReplay(source, replay, span, meter)
          .run(decision -> changesIn(decision, grants, span).forEach(listener))
          .requireBegun();
    }
  }

  private Collection<ObjectNode> changesIn(Decision decision, TokenOwners grants, Span span) {
    Map<Integer, ObjectNode> byIndex = new TreeMap<>();
    for (Event event : decision.events()) {
      if (!isAboutResource(event)) {
        continue;
      }
      grants.note(event);
      if (isWanted(event) && span.contains(event.getPosition(), event.getAppendTime())) {
        Grant grant = grants.find(event.getResource(), event.getToken());
        ObjectNode fact = HistoryJson.of(event, grant == null ? null : grant.holder());
        boolean refused = event.getKind() == EventKind.REFUSED;
        String root = refused && grant != null ? grant.resource() : event.getResource();
        byIndex.put(event.getIndex(), HistoryJson.via(root, resource, fact));
      }
    }
    for (Write write : decision.writes()) {
      if (resource.equals(write.getResource())
          && isWanted(write.getKey())
          && span.contains(write.getPosition(), write.getAppendTime())) {
        Grant grant = grants.find(resource, write.getToken());
        String root = grant == null ? resource : grant.resource();
        byIndex.put(write.getIndex(), HistoryJson.via(root, resource, HistoryJson.of(write)));
      }
    }
    return byIndex.values();
  }

  /** Whether an event names the resource, or is of a subtree lease above it. */
  private boolean isAboutResource(Event event) {
    boolean subtree = event.getSubtree() != null && event.getKind() != EventKind.REFUSED;
    return event.getResource() != null
        && new Claim(event.getResource(), false, subtree).covers(resource);
  }

  private boolean isWanted(Event event) {
    return switch (event.getKind()) {
      case GRANTED, GRANTED_SHARED, RELEASED, EXPIRED, REVOKED, TRANSFERRED, COOL_DOWN_ENDED ->
          key == null;
      case TASK_SUBMITTED, TASK_FINISHED, TASK_FAILED, TASK_RETRIED -> key == null;
      case PURGED -> true; // It explains why an entry's versions start again.
      case REFUSED ->
          switch (event.getCommand()) {
            case "WRITE", "DELETE" -> isWanted(requireNonNullElse(event.getKey(), ""));
            case "COMMIT" ->
                true; // Its event does not list the entries that it would have changed.
            default -> false;
          };
      default -> false;
    };
  }

  private boolean isWanted(String entryKey) {
    return key == null || key.equals(entryKey);
  }

  /**
   * Reports each lease that covers the resource, any task, and then each entry, as they were after
   * the last record up to a moment.
   */
  public Coverage at(Moment moment, Consumer<ObjectNode> listener) {
    try (var replay = new Replay()) {
      Coverage coverage =
          new SpanReplay(source, replay, new Span(Moment.START, moment), meter)
              .runToState()
              .requireBegun();
      Progress last = replay.progress().orElseThrow();
      long position = replay.genesis().orElseThrow().getBase() + last.getOffset();
      StateQueries state = replay.state();
      Selection<Lease> leases = state.leasesCovering(resource, List.of());
      leases.forEach(row -> listener.accept(HistoryJson.lease(resource, position, last, row)));
      if (leases.count(1) == 0) {
        listener.accept(HistoryJson.unleased(resource, position, last, state));
      }
      TaskInfo task = state.tasks().find(resource, last.getLogTime());
      if (task != null) {
        listener.accept(HistoryJson.task(resource, position, last, task));
      }
      if (state.isBeingPurged(resource)) {
        return coverage;
      }
      state
          .entries(resource, "")
          .where(row -> row.value().getValue() != null && isWanted(row.key()))
          .forEach(row -> listener.accept(HistoryJson.entry(resource, row.key(), row.value())));
      return coverage;
    }
  }
}
