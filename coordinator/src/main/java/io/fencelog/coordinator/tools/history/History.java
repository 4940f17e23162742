package io.fencelog.coordinator.tools.history;

import static java.util.Objects.requireNonNullElse;

import com.fasterxml.jackson.databind.node.ObjectNode;
import io.fencelog.avro.Event;
import io.fencelog.avro.EventKind;
import io.fencelog.avro.Genesis;
import io.fencelog.avro.TaskInfo;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.coordinator.tools.replay.Cursor;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.coordinator.tools.replay.Source;
import io.fencelog.state.Progress;
import java.time.Instant;
import java.util.Collection;
import java.util.Map;
import java.util.NavigableMap;
import java.util.TreeMap;
import java.util.function.Consumer;
import org.jspecify.annotations.Nullable;

/**
 * One resource's history, as JSON objects. It comes from a replay rather than from the writes and
 * events topics, so it shows what the log proves, and needs no coordinator.
 */
public final class History {
  /** How many of the resource's latest leases are remembered, to name a refused write's holder. */
  private static final int LEASES_REMEMBERED = 10_000;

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
   * Reports each change of the lease, the task or an entry, and each refused write or commit, in
   * log order. Bounds are inclusive.
   */
  public void changes(Moment since, Moment until, Consumer<ObjectNode> listener) {
    NavigableMap<Long, String> holders = new TreeMap<>();
    try (var replay = new Replay()) {
      replay(replay, until, decision -> changesIn(decision, holders, since).forEach(listener));
    }
  }

  private Collection<ObjectNode> changesIn(
      Decision decision, NavigableMap<Long, String> holders, Moment since) {
    Map<Integer, ObjectNode> byIndex = new TreeMap<>();
    for (Event event : decision.events()) {
      if (!resource.equals(event.getResource())) {
        continue;
      }
      if (event.getKind() != EventKind.REFUSED && event.getHolder() != null) {
        holders.put(event.getToken(), event.getHolder());
        if (holders.size() > LEASES_REMEMBERED) {
          holders.pollFirstEntry();
        }
      }
      if (isWanted(event) && !since.isAfter(event.getPosition(), event.getAppendTime())) {
        String holder = event.getToken() == null ? null : holders.get(event.getToken());
        byIndex.put(event.getIndex(), Facts.of(event, holder));
      }
    }
    for (Write write : decision.writes()) {
      if (resource.equals(write.getResource())
          && isWanted(write.getKey())
          && !since.isAfter(write.getPosition(), write.getAppendTime())) {
        byIndex.put(write.getIndex(), Facts.of(write));
      }
    }
    return byIndex.values();
  }

  private boolean isWanted(Event event) {
    return switch (event.getKind()) {
      case GRANTED, RELEASED, EXPIRED, REVOKED, TRANSFERRED, COOL_DOWN_ENDED -> key == null;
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
   * Reports the lease, any task, and then each entry, as they were after the last record up to a
   * moment.
   */
  public void at(Moment moment, Consumer<ObjectNode> listener) {
    try (var replay = new Replay()) {
      replay(replay, moment, decision -> {});
      Progress last = replay.progress().orElseThrow();
      long position = replay.genesis().orElseThrow().getBase() + last.getOffset();
      StateQueries state = replay.state();
      listener.accept(Facts.lease(resource, position, last, state));
      TaskInfo task = state.tasks().find(resource, last.getLogTime());
      if (task != null) {
        listener.accept(Facts.task(resource, position, last, task));
      }
      if (state.isBeingPurged(resource)) {
        return;
      }
      state
          .entries(resource, "")
          .where(row -> row.value().getValue() != null && isWanted(row.key()))
          .forEach(row -> listener.accept(Facts.entry(resource, row.key(), row.value())));
    }
  }

  /** Stops at the first record past the moment, even if the broker's clock later steps back. */
  private void replay(Replay replay, Moment until, Consumer<Decision> listener) {
    try (Cursor log = source.log(0, meter)) {
      for (LogRecord record = log.next(); record != null; record = log.next()) {
        Genesis genesis = replay.genesis().orElse(null);
        if (genesis != null
            && until.isBefore(genesis.getBase() + record.offset(), record.appendTime())) {
          return;
        }
        listener.accept(replay.apply(record));
        if (genesis == null && replay.genesis().isPresent()) {
          requireBegun(
              until, replay.genesis().get().getBase() + record.offset(), record.appendTime());
        }
      }
    }
    if (replay.genesis().isEmpty()) {
      throw new OperatorException(source.namespace().commands() + " has no genesis to replay from");
    }
  }

  private static void requireBegun(Moment moment, long position, long appendTime) {
    if (moment.isBefore(position, appendTime)) {
      throw new OperatorException(
          "this log begins later, at position %s (%s). If it was restored, read the earlier log's backup with --backup and --offline"
              .formatted(position, Instant.ofEpochMilli(appendTime)));
    }
  }
}
