package io.fencelog.coordinator.backup;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Genesis;
import io.fencelog.avro.Limits;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Reply;
import io.fencelog.coordinator.admin.Init;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.replay.Cursor;
import io.fencelog.coordinator.replay.KafkaSource;
import io.fencelog.coordinator.replay.Meter;
import io.fencelog.coordinator.replay.Replay;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.rules.RuleVersion;
import io.fencelog.coordinator.rules.State;
import io.fencelog.schemas.WireSchema;
import io.fencelog.state.Progress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.function.ToIntFunction;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/**
 * Builds a namespace anew, from a backup or from none. What the backup held goes into the new log
 * as commands. The log is then read back through the rules, and opened only if each was applied, so
 * a restore needs no coordinator and cannot half succeed.
 */
public final class Restore {
  /**
   * How to restore.
   *
   * @param quarantine how long to hold back all grants
   * @param replicas as for {@link Init}
   * @param ids as for {@link Init}
   */
  public record Options(
      Duration quarantine,
      boolean dryRun,
      OptionalInt replicas,
      ToIntFunction<WireSchema<?>> ids) {}

  private final Cluster cluster;
  private final Options options;
  private final Meter meter;
  private final List<String> lines = new ArrayList<>();

  private Restore(Cluster cluster, Options options, Meter meter) {
    this.cluster = cluster;
    this.options = options;
    this.meter = meter;
  }

  /**
   * Restores into a namespace that has never been used.
   *
   * @return what was kept and lost, or would be
   */
  public static List<String> run(
      Cluster cluster, @Nullable BackupFolder backup, Options options, Meter meter) {
    List<String> used = Init.usedTopics(cluster);
    if (!used.isEmpty()) {
      throw new OperatorException(
          ("namespace %s is not empty, and a restore never overwrites one. Choose another, or stop"
                  + " its coordinators, back up what you can, and delete its topics: %s")
              .formatted(cluster, String.join(", ", used)));
    }
    var restore = new Restore(cluster, options, meter);
    try (Replay old = backup == null ? new Replay() : backup.fromSnapshot()) {
      if (backup == null) {
        restore.fromNothing(old);
      } else {
        old.catchUp(backup, meter);
        restore.from(backup, old);
      }
    }
    return List.copyOf(restore.lines);
  }

  private void fromNothing(Replay empty) {
    lines.add(heading("no backup"));
    lines.add("Lost:    every entry, lease and limit that the namespace had, and its history");
    build(
        Base.withoutBackup(Instant.now()), RuleVersion.defaultLimits(), new Salvage(empty.state()));
  }

  private void from(BackupFolder backup, Replay old) {
    Genesis genesis =
        old.genesis()
            .orElseThrow(
                () -> new OperatorException(backup.origin() + " is empty: it has no genesis"));
    var earlier = old.state().restore().get(State.ONLY);
    if (earlier != null && !earlier.getOpen()) {
      throw new OperatorException(
          backup.origin()
              + " is of a restore that had not finished: use the backup from before it");
    }
    Progress last = old.progress().orElseThrow();
    long position = genesis.getBase() + last.getOffset();
    Instant time = Instant.ofEpochMilli(last.getAppendTime());
    Base base = Base.after(position, time, Instant.now());
    var salvage = new Salvage(old.state());

    lines.add(heading(backup.origin()));
    lines.addAll(salvage.lines());
    lines.add(
        "Lost:    all that was granted or written after position %s (%s), even if it was acknowledged"
            .formatted(position, time));
    if (base.clockIsBehind()) {
      lines.add(
          "Warning: this machine's clock is behind the backup, so a wide margin stands in for it");
    }
    build(base, genesis.getSettings().getLimits(), salvage);
  }

  private String heading(String source) {
    return "%s namespace %s from %s."
        .formatted(options.dryRun() ? "Would restore" : "Restored", cluster, source);
  }

  private void build(Base base, Limits limits, Salvage salvage) {
    lines.add("Tokens:  new ones are above " + base.value() + ", and every old one is refused");
    lines.add(
        quarantineLine(
            Math.max(
                salvage.longestTermMs(), limits.getDefaultTtlMs() + limits.getDefaultGraceMs())));
    if (options.dryRun()) {
      lines.add("Nothing was changed.");
      return;
    }
    Init.restoring(cluster, options.replicas(), options.ids(), base.value(), limits)
        .warnings()
        .forEach(warning -> lines.add("Warning: " + warning));
    try {
      fill(base, salvage);
    } catch (OperatorException | KafkaException e) {
      throw new OperatorException(
          "the restore did not finish (%s): delete the topics of %s, and run it again"
              .formatted(e.getMessage(), cluster.namespace()),
          e);
    }
    lines.add("Next, run `fencelog serve`, and start a backup in a new folder.");
  }

  private String quarantineLine(long termMs) {
    long heldBackMs = options.quarantine().toMillis();
    String grants = heldBackMs == 0 ? "start at once" : "are held back for " + seconds(heldBackMs);
    return "Grants:  "
        + grants
        + (heldBackMs >= termMs
            ? ""
            : ", though an old holder may work on for %s or more (see --quarantine)"
                .formatted(seconds(termMs)));
  }

  private static String seconds(long ms) {
    return (ms + 999) / 1_000 + "s";
  }

  private void fill(Base base, Salvage salvage) {
    try (var kafka = KafkaSource.open(cluster);
        var replay = new Replay()) {
      replay.catchUp(kafka, Meter.NONE);
      Genesis genesis =
          replay
              .genesis()
              .filter(found -> found.getBase() == base.value())
              .orElseThrow(() -> new OperatorException("another init or restore came first"));
      try (var requests = new RestoreRequests(cluster, genesis.getSettings())) {
        salvage.forEach(
            command -> {
              requests.add(command);
              meter.show("Restoring", requests.commands(), salvage.commands());
            });
        confirm(requests, salvage.commands(), kafka, replay);

        var open = new Command();
        open.setKind(CommandKind.OPEN);
        open.setWaitMs(options.quarantine().toMillis());
        requests.add(open);
        confirm(requests, 1, kafka, replay);
      }
    }
  }

  /** Decides the new records as a coordinator will, and counts the commands that are applied. */
  private void confirm(RestoreRequests requests, long expected, KafkaSource kafka, Replay replay) {
    requests.flush();
    kafka.refresh();
    long applied = 0;
    try (Cursor log = kafka.log(replay.nextOffset(), meter)) {
      for (LogRecord record = log.next(); record != null; record = log.next()) {
        for (Decision.Delivery delivery : replay.apply(record).deliveries()) {
          if (requests.isAnsweredBy(delivery.reply())) {
            applied += countApplied(delivery.reply());
          }
        }
      }
    }
    if (applied != expected) {
      throw new OperatorException("the log has %s of %s commands".formatted(applied, expected));
    }
  }

  private static int countApplied(Reply reply) {
    for (Outcome outcome : reply.getOutcomes()) {
      if (outcome.getKind() != OutcomeKind.APPLIED) {
        throw new OperatorException(
            "a command was refused with %s: %s".formatted(outcome.getCode(), outcome.getMessage()));
      }
    }
    return reply.getOutcomes().size();
  }
}
