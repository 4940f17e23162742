package io.fencelog.coordinator.tools.restore;

import io.fencelog.avro.Command;
import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Genesis;
import io.fencelog.avro.Limits;
import io.fencelog.avro.Outcome;
import io.fencelog.avro.OutcomeKind;
import io.fencelog.avro.Quotas;
import io.fencelog.avro.Reply;
import io.fencelog.avro.Settings;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.rules.Bounds;
import io.fencelog.coordinator.rules.Decision;
import io.fencelog.coordinator.rules.LogRecord;
import io.fencelog.coordinator.tools.admin.Init;
import io.fencelog.coordinator.tools.backup.BackupFolder;
import io.fencelog.coordinator.tools.replay.Meter;
import io.fencelog.coordinator.tools.replay.Replay;
import io.fencelog.coordinator.tools.replay.Topic;
import io.fencelog.schemas.RuleVersion;
import io.fencelog.schemas.SchemaIds;
import io.fencelog.state.Progress;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.OptionalInt;
import java.util.OptionalLong;
import java.util.concurrent.atomic.AtomicLong;
import org.apache.kafka.common.KafkaException;
import org.jspecify.annotations.Nullable;

/**
 * Rebuilds a namespace, from a backup or without one. The backup's contents go into the new log as
 * commands. The log is then replayed through the rules, and opened only if every command was
 * applied, so a restore needs no coordinator and cannot half succeed. An interrupted restore is
 * finished by running it again, which sends only what the log lacks.
 */
public final class Restore {
  /**
   * How to restore.
   *
   * @param until the last position to restore, if not the backup's last
   * @param quarantine how long to hold back all grants
   * @param replicas as for {@link Init}
   * @param ids as for {@link Init}
   */
  public record Options(
      OptionalLong until,
      Duration quarantine,
      boolean dryRun,
      OptionalInt replicas,
      SchemaIds ids) {}

  private final Cluster cluster;
  private final RestoreTarget target;
  private final Options options;
  private final Meter meter;
  private final List<String> lines = new ArrayList<>();

  private Restore(Cluster cluster, RestoreTarget target, Options options, Meter meter) {
    this.cluster = cluster;
    this.target = target;
    this.options = options;
    this.meter = meter;
  }

  /**
   * Restores into a namespace that has never been used, or finishes the same restore there.
   *
   * @return what was kept and lost, or would be
   */
  public static List<String> run(
      Cluster cluster, @Nullable BackupFolder backup, Options options, Meter meter) {
    try (var target = RestoreTarget.open(cluster)) {
      var restore = new Restore(cluster, target, options, meter);
      if (backup == null) {
        restore.fromNothing();
      } else {
        restore.from(backup);
      }
      return List.copyOf(restore.lines);
    }
  }

  private void fromNothing() {
    lines.add(heading("no backup"));
    lines.add(
        "Lost:    every entry, task, lease and limit that the namespace had, and its history");
    try (var empty = new Replay()) {
      TokenBase base = TokenBase.withoutBackup(Instant.now());
      build(
          base,
          0,
          RuleVersion.NEWEST,
          Bounds.defaultLimits(),
          null,
          new RestoreContents(empty.state()));
    }
  }

  private void from(BackupFolder backup) {
    long oldBase = backup.base();
    LogRecord newest = backup.last(Topic.COMMANDS).orElseThrow();
    long lastPosition = oldBase + newest.offset();
    long until = options.until().orElse(lastPosition);
    if (until < oldBase || until > lastPosition) {
      throw new OperatorException(
          "%s does not reach position %s: its log runs from position %s to %s"
              .formatted(backup.origin(), until, oldBase, lastPosition));
    }
    try (Replay old = backup.replayThrough(until - oldBase, meter)) {
      if (old.genesis().isEmpty() || old.state().isBeingRestored()) {
        throw new OperatorException(
            until < lastPosition
                ? "at position %s the namespace was not open yet: give a later position, or use the backup of the log before this one"
                    .formatted(until)
                : backup.origin()
                    + " is of a restore that had not finished: use the backup from before it");
      }
      // Records after `until` may have issued tokens too, so the base comes from the backup's last
      // record.
      TokenBase base =
          TokenBase.after(lastPosition, Instant.ofEpochMilli(newest.appendTime()), Instant.now());
      Progress last = old.progress().orElseThrow();
      var contents = new RestoreContents(old.state());

      lines.add(heading(backup.origin()));
      lines.addAll(contents.lines());
      lines.add(
          "Lost:    all that was granted or written after position %s (%s), even if it was acknowledged"
              .formatted(oldBase + last.getOffset(), Instant.ofEpochMilli(last.getAppendTime())));
      if (until < lastPosition) {
        lines.add(
            "Skipped: positions %s to %s, which stay in the backup"
                .formatted(until + 1, lastPosition));
      }
      if (base.clockIsBehind()) {
        lines.add(
            "Warning: this machine's clock is behind the backup, so a wide margin stands in for it");
      }
      Settings settings = old.genesis().orElseThrow().getSettings();
      build(
          base,
          lastPosition,
          RuleVersion.of(settings),
          settings.getLimits(),
          old.quotas(),
          contents);
    }
  }

  private String heading(String source) {
    return "%s namespace %s from %s."
        .formatted(options.dryRun() ? "Would restore" : "Restored", cluster, source);
  }

  private void build(
      TokenBase fresh,
      long lastPosition,
      RuleVersion version,
      Limits limits,
      @Nullable Quotas quotas,
      RestoreContents contents) {
    Genesis begun = target.genesis().orElse(null);
    long missing = contents.missingFrom(target.state()).orElseThrow(target::notEmpty);
    if (begun != null
        && (!fresh.permits(begun.getBase(), lastPosition)
            || begun.getSettings().getRuleVersion() != version.number()
            || !begun.getSettings().getLimits().equals(limits)
            || (target.isOpen() && missing > 0))) {
      throw target.notEmpty();
    }
    long base = begun == null ? fresh.value() : begun.getBase();
    lines.add("Tokens:  new ones are above " + base + ", and every old one is refused");
    if (target.isOpen()) {
      lines.add("An earlier run did all this, and its --quarantine applies. Nothing was changed.");
      return;
    }
    if (begun != null) {
      lines.add(
          "Resumed: an earlier run was cut off after %s of %s commands"
              .formatted(contents.commands() - missing, contents.commands()));
    }
    lines.add(
        quarantineLine(
            Math.max(
                contents.longestTermMs(), limits.getDefaultTtlMs() + limits.getDefaultGraceMs())));
    if (options.dryRun()) {
      lines.add("Nothing was changed.");
      return;
    }
    Init.run(cluster, options.replicas(), options.ids(), new Init.Start(version, base, limits))
        .warnings()
        .forEach(warning -> lines.add("Warning: " + warning));
    try {
      fill(base, quotas, contents, missing);
    } catch (OperatorException | KafkaException e) {
      throw new OperatorException(
          "the restore did not finish (%s): run it again, and if that fails too, first delete the topics of %s"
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

  private void fill(long base, @Nullable Quotas quotas, RestoreContents contents, long missing) {
    if (target.genesis().isEmpty()) {
      target.catchUp(decision -> {});
    }
    Genesis genesis =
        target
            .genesis()
            .filter(found -> found.getBase() == base)
            .orElseThrow(() -> new OperatorException("another init or restore came first"));
    try (var requests = new RestoreRequests(cluster, genesis.getSettings())) {
      contents.forEach(
          command -> {
            if (!RestoreContents.isApplied(command, target.state())) {
              requests.add(command);
              meter.show("Restoring", requests.commands(), missing);
            }
          });
      confirm(requests, requests.commands());
      if (contents.missingFrom(target.state()).orElse(-1) != 0) {
        throw new OperatorException("another restore wrote to the same log");
      }

      if (quotas != null && !quotas.equals(Bounds.defaultQuotas())) {
        var configure = new Command();
        configure.setKind(CommandKind.CONFIGURE);
        configure.setQuotas(quotas);
        requests.add(configure);
        confirm(requests, 1);
      }
      var open = new Command();
      open.setKind(CommandKind.OPEN);
      open.setWaitMs(options.quarantine().toMillis());
      requests.add(open);
      confirm(requests, 1);
    }
  }

  /** Decides the new records as a coordinator will, and counts the commands that are applied. */
  private void confirm(RestoreRequests requests, long expected) {
    requests.flush();
    var applied = new AtomicLong();
    target.catchUp(
        decision -> {
          for (Decision.Delivery delivery : decision.deliveries()) {
            if (requests.isAnsweredBy(delivery.reply())) {
              meter.show("Checking", applied.addAndGet(countApplied(delivery.reply())), expected);
            }
          }
        });
    if (applied.get() != expected) {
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
