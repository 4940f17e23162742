package io.fencelog.coordinator.tools.audit;

import io.fencelog.avro.Event;
import io.fencelog.avro.Genesis;
import io.fencelog.avro.Settings;
import io.fencelog.avro.Write;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.Records;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.tools.audit.invariants.Invariants;
import io.fencelog.coordinator.tools.audit.invariants.Notes;
import io.fencelog.coordinator.tools.audit.invariants.ObservedStep;
import io.fencelog.coordinator.tools.audit.invariants.Violation;
import io.fencelog.coordinator.tools.audit.invariants.Violation.Promise;
import io.fencelog.coordinator.tools.replay.Cursor;
import io.fencelog.coordinator.tools.replay.KafkaSource;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.coordinator.tools.replay.ScratchStore;
import io.fencelog.coordinator.tools.replay.Source;
import io.fencelog.coordinator.tools.replay.Topic;
import io.fencelog.coordinator.tools.replay.UndecidableRecordException;
import io.fencelog.schemas.WireSchema;
import java.util.ArrayList;
import java.util.List;
import java.util.stream.Collectors;
import java.util.stream.Stream;

/**
 * Replays a namespace's log through the rules, compares the result with the writes and events that
 * were published, and checks it against the independent {@link Invariants}. It needs no coordinator
 * and no registry, and may run beside live traffic.
 */
public final class Audit {
  private final Source source;
  private final HashChain chain;
  private final SnapshotCheck snapshot;
  private final Replay replay;
  private final Invariants invariants;
  private final OutputCheck<Write> writes;
  private final OutputCheck<Event> events;
  private final AuditCoverage tally = new AuditCoverage();

  /**
   * Audits what Kafka holds now.
   *
   * @throws OperatorException if the audit cannot be done; a finding is in the report instead
   */
  public static Report run(Cluster cluster) {
    try (var kafka = KafkaSource.open(cluster)) {
      return run(kafka, List.of(), Meter.NONE);
    }
  }

  /**
   * Audits any source. If the source is a backup alone, its snapshot is checked too.
   *
   * @param earlier links from earlier audits, through which the hash chain must pass
   */
  public static Report run(Source source, List<Link> earlier, Meter meter) {
    SnapshotCheck snapshot = SnapshotCheck.of(source);
    try (Cursor log = source.log(0, meter);
        Cursor writes = source.read(Topic.WRITES);
        Cursor events = source.read(Topic.EVENTS);
        var replay = new Replay();
        var notes = new ScratchStore()) {
      return new Audit(source, new HashChain(earlier), snapshot, replay, notes, writes, events)
          .report(log, earlier);
    }
  }

  private Audit(
      Source source,
      HashChain chain,
      SnapshotCheck snapshot,
      Replay replay,
      ScratchStore notes,
      Cursor writes,
      Cursor events) {
    this.source = source;
    this.chain = chain;
    this.snapshot = snapshot;
    this.replay = replay;
    this.invariants = new Invariants(new Notes(notes::get, notes::put, notes::delete, notes::scan));
    this.writes = new OutputCheck<>(source, Topic.WRITES, WireSchema.WRITE, writes);
    this.events = new OutputCheck<>(source, Topic.EVENTS, WireSchema.EVENT, events);
  }

  private Report report(Cursor log, List<Link> earlier) {
    Difference difference = null;
    // The replay and the checks cost about the same, so each gets a core.
    try (var steps =
        new ReadAhead<Replayed>(() -> Replayed.next(log, replay, snapshot), Replayed::heapBytes)) {
      for (Replayed step = steps.next(); step != null; step = steps.next()) {
        check(step);
      }
      checkEnd();
    } catch (Difference e) {
      difference = e;
    } catch (UndecidableRecordException e) {
      difference = new Difference(String.valueOf(e.getMessage()));
    }

    List<String> lines = new ArrayList<>();
    lines.add(
        "Replayed %s records of %s: %s writes and %s events match."
            .formatted(
                tally.records(),
                source.namespace().commands(),
                writes.matched(),
                events.matched()));
    lines.add("Source:   " + source.origin());
    lines.addAll(tally.lines());
    writes.line().ifPresent(lines::add);
    events.line().ifPresent(lines::add);
    if (difference != null) {
      lines.addAll(difference.lines());
      return new Report(false, lines);
    }
    lines.add(
        "Kept:     "
            + Stream.of(Promise.values()).map(Promise::words).collect(Collectors.joining(", ")));
    snapshot.line().ifPresent(lines::add);
    earlier.forEach(
        link -> lines.add("Earlier:  the log is unchanged through offset " + link.offset()));
    lines.add("Chain:    " + chain.last());
    long pending = writes.pending() + events.pending();
    if (pending > 0) {
      lines.add("The coordinator had yet to commit the last " + pending + " outputs.");
    }
    lines.add("The audit passed.");
    return new Report(true, lines);
  }

  private void check(Replayed step) throws Difference {
    LogRecord record = step.record();
    chain.add(record);
    Decision decision = step.decision();
    Genesis genesis = step.genesis();
    if (genesis == null) {
      return;
    }
    long position = genesis.getBase() + record.offset();
    tally.add(position, record.appendTime(), decision);

    Settings settings = genesis.getSettings();
    boolean due = record.offset() <= source.committed();
    for (Write write : decision.writes()) {
      writes.expect(Records.key(write), settings, write, due);
    }
    for (Event event : decision.events()) {
      events.expect(Records.key(event), settings, event, due);
    }
    try {
      invariants.check(turn(position, record, decision));
    } catch (Violation e) {
      throw new Difference(
          "the promise \"%s\" is broken at position %s".formatted(e.promise().words(), position),
          String.valueOf(e.getMessage()));
    }
  }

  static ObservedStep turn(long position, LogRecord record, Decision decision) {
    return new ObservedStep(
        position,
        record.appendTime(),
        record.key(),
        record.headers(),
        record.value(),
        decision.deliveries().stream().map(Decision.Delivery::reply).toList(),
        decision.events(),
        decision.writes());
  }

  private void checkEnd() throws Difference {
    if (replay.genesis().isEmpty()) {
      throw new OperatorException(source.namespace().commands() + " has no genesis to replay from");
    }
    if (replay.nextOffset() <= source.committed()) {
      throw new Difference(
          "the log ends at offset %s, and a coordinator has decided offset %s"
              .formatted(replay.nextOffset() - 1, source.committed()));
    }
    chain.expectEnd();
    writes.expectEnd();
    events.expectEnd();
    snapshot.expectEnd();
  }
}
