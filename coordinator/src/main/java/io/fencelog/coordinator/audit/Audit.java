package io.fencelog.coordinator.audit;

import io.fencelog.avro.Event;
import io.fencelog.avro.Settings;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.Records;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.rules.CannotDecideException;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.Rules;
import io.fencelog.coordinator.rules.State;
import io.fencelog.schemas.Namespace;
import io.fencelog.schemas.WireSchema;
import io.fencelog.state.Progress;
import java.util.ArrayList;
import java.util.List;
import org.apache.kafka.clients.admin.Admin;

/**
 * Replays a namespace's log through the rules, and compares the result with the writes and events
 * topics. It needs no coordinator and no registry, and may run beside live traffic.
 */
public final class Audit {
  private Audit() {}

  /**
   * Audits what the topics hold now.
   *
   * @throws OperatorException if the audit cannot be done; a difference is in the report instead
   */
  public static Report run(Cluster cluster) {
    Namespace namespace = cluster.namespace();
    try (Admin admin = cluster.admin()) {
      List.of(namespace.commands(), namespace.writes(), namespace.events())
          .forEach(topic -> cluster.require(admin, topic));
      try (var log = new TopicReader(cluster, namespace.commands());
          var writes = new TopicReader(cluster, namespace.writes());
          var events = new TopicReader(cluster, namespace.events())) {
        // In this order, all that is committed lies in the outputs' ranges, and all that is in
        // those ranges comes from the log's, however the topics grow meanwhile.
        long committed = committedOffset(cluster, admin);
        writes.range(writes.start(), cluster.endOffset(admin, namespace.writes()));
        events.range(events.start(), cluster.endOffset(admin, namespace.events()));
        log.range(log.start(), log.end());
        return replay(
            namespace,
            log,
            committed,
            new OutputCheck<>(namespace.writes(), WireSchema.WRITE, writes),
            new OutputCheck<>(namespace.events(), WireSchema.EVENT, events));
      }
    } catch (CannotDecideException e) {
      throw new OperatorException(String.valueOf(e.getMessage()), e);
    }
  }

  /** The last offset whose outputs a coordinator is known to have committed, or -1. */
  private static long committedOffset(Cluster cluster, Admin admin) {
    if (cluster.describe(admin, cluster.changelog()).isEmpty()) {
      return -1;
    }
    try (var changelog = new TopicReader(cluster, cluster.changelog())) {
      var last = changelog.lastBefore(changelog.end());
      return last == null
          ? -1
          : State.progressIn(last.key(), last.value()).map(Progress::getOffset).orElse(-1L);
    }
  }

  private static Report replay(
      Namespace namespace,
      TopicReader log,
      long committed,
      OutputCheck<Write> writes,
      OutputCheck<Event> events) {
    long records = 0;
    Difference difference = null;
    try (var store = new ScratchStore()) {
      var rules = new Rules(store);
      for (var record = log.next(); record != null; record = log.next()) {
        records++;
        Decision decision = rules.apply(Records.input(record));
        if (rules.genesis().isPresent()) {
          Settings settings = rules.genesis().get().getSettings();
          boolean due = record.offset() <= committed;
          for (Write write : decision.writes()) {
            writes.expect(Records.key(write), settings.getWriteSchemaId(), write, due);
          }
          for (Event event : decision.events()) {
            events.expect(Records.key(event), settings.getEventSchemaId(), event, due);
          }
        }
      }
      if (rules.genesis().isEmpty()) {
        throw new OperatorException(namespace.commands() + " has no genesis to replay from");
      }
      writes.expectEnd();
      events.expectEnd();
    } catch (Difference e) {
      difference = e;
    }

    List<String> lines = new ArrayList<>();
    lines.add(
        "Replayed %d records of %s: %d writes and %d events match."
            .formatted(records, namespace.commands(), writes.matched(), events.matched()));
    if (difference != null) {
      lines.addAll(difference.lines());
      return new Report(false, lines);
    }
    long pending = writes.pending() + events.pending();
    if (pending > 0) {
      lines.add("The coordinator had yet to commit the last " + pending + " outputs.");
    }
    lines.add("The audit passed.");
    return new Report(true, lines);
  }
}
