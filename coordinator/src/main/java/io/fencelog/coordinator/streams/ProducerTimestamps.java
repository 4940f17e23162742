package io.fencelog.coordinator.streams;

import static java.util.Objects.requireNonNullElse;
import static java.util.concurrent.TimeUnit.MILLISECONDS;

import io.fencelog.avro.CommandKind;
import io.fencelog.avro.Limits;
import io.fencelog.avro.Request;
import io.fencelog.avro.Settings;
import io.fencelog.coordinator.log.Cluster;
import io.fencelog.coordinator.log.OperatorException;
import io.fencelog.coordinator.log.TopicReader;
import io.fencelog.coordinator.rules.Bounds;
import io.fencelog.coordinator.rules.Rules;
import io.fencelog.coordinator.state.StateQueries;
import io.fencelog.schemas.Catalogue;
import io.fencelog.schemas.MalformedException;
import io.fencelog.schemas.WireSchema;
import io.fencelog.state.Progress;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.EnumSet;
import java.util.Map;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.atomic.LongAccumulator;
import org.apache.kafka.common.record.TimestampType;
import org.jspecify.annotations.Nullable;

/**
 * Decides when it is safe to apply records that were appended while the commands topic had
 * CreateTime, and so carry their producers' timestamps.
 *
 * <p>Those records stay in the log, and a replay advances the lease clock by their timestamps, so a
 * coordinator has to do the same. That is harmless if they advance the clock no further than real
 * time has passed, as when the producers' clocks are right. Otherwise leases would expire while
 * their holders still rely on them, so the coordinator waits until every holder has passed its own
 * deadline, or until an operator accepts that leases end early.
 */
public final class ProducerTimestamps {
  /**
   * The property with which an operator accepts the records up to an offset. Its value is {@code
   * NAMESPACE:OFFSET}, or just the offset if the process serves one namespace.
   */
  public static final String ACCEPT_PROPERTY = "fencelog.accept.timestamps.until";

  /**
   * The verdict on one run of consecutive records with producers' timestamps.
   *
   * @param through the run's last offset
   * @param objection why the run may not be decided yet, or null if it may
   */
  record Verdict(long through, @Nullable String objection) {}

  /** How long the run from one offset through another has to wait. */
  private record Pause(long from, long through, long untilNanos, String reason) {}

  private static final Set<CommandKind> GRANTING =
      EnumSet.of(
          CommandKind.ACQUIRE,
          CommandKind.ACQUIRE_ANY,
          CommandKind.ACQUIRE_ALL,
          CommandKind.TRANSFER);

  private final Cluster cluster;
  private final String topic;
  private final StateView view;
  private final TickSender ticks;
  private final boolean oneOfSeveral;
  private @Nullable Pause pause;

  ProducerTimestamps(Cluster cluster, StateView view, TickSender ticks, boolean oneOfSeveral) {
    this.oneOfSeveral = oneOfSeveral;
    this.cluster = cluster;
    this.topic = cluster.namespace().commands();
    this.view = view;
    this.ticks = ticks;
  }

  long acceptedByOperator() {
    Object property = cluster.properties().get(ACCEPT_PROPERTY);
    if (property == null) {
      return -1;
    }
    String value = property.toString().strip();
    int colon = value.indexOf(':');
    String complaint =
        "%s must be %s, not \"%s\""
            .formatted(
                ACCEPT_PROPERTY,
                oneOfSeveral ? "NAMESPACE:OFFSET" : "an offset of " + topic,
                value);
    if (oneOfSeveral && colon < 0) {
      throw new OperatorException(complaint);
    }
    try {
      long offset = Long.parseLong(value.substring(colon + 1));
      return colon < 0 || value.startsWith(cluster.namespace() + ":") ? offset : -1;
    } catch (NumberFormatException e) {
      throw new OperatorException(complaint, e);
    }
  }

  String notMended(long offset) {
    return ("the record at offset %d of %s has its producer's timestamp, so clients' clocks would"
            + " decide when leases expire: run kafka-configs --alter --topic %s --add-config"
            + " message.timestamp.type=LogAppendTime")
        .formatted(offset, topic, topic);
  }

  /** Only one thread may call this. */
  Verdict judge(long held) {
    if (pause == null || pause.from() != held) {
      pause = measure(held);
    }
    if (pause == null) {
      return new Verdict(held, notMended(held));
    }
    boolean over = System.nanoTime() - pause.untilNanos() >= 0;
    return new Verdict(pause.through(), over ? null : pause.reason());
  }

  /**
   * Reads from the held record to the next one that the broker stamped. It returns null if there is
   * none yet, or if the state has yet to apply the records before the held one.
   */
  private @Nullable Pause measure(long held) {
    try (var log = new TopicReader(cluster, topic)) {
      var before = log.lastBefore(held);
      if (before == null) {
        return new Pause(held, held, System.nanoTime(), ""); // Nothing can have been granted yet.
      }
      Long liveTtlMs = view.<Long>read(state -> longestTtlMs(state, before.offset())).orElse(null);
      if (liveTtlMs == null) {
        return null;
      }
      Optional<Settings> settings = view.settings();
      Limits limits = settings.map(Settings::getLimits).orElseGet(Bounds::defaultLimits);
      var schemas = new Catalogue();
      view.schemas().forEach(schemas::bind);
      long ttlMs = liveTtlMs;
      long clockMs = 0;
      var last = before;
      log.range(held, log.end());
      for (var record = log.next(); record != null; last = record, record = log.next()) {
        clockMs += Rules.clockStep(last.timestamp(), record.timestamp());
        if (record.timestampType() == TimestampType.LOG_APPEND_TIME) {
          long aheadMs = clockMs - Math.max(0, record.timestamp() - before.timestamp());
          return pause(held, last.offset(), aheadMs, ttlMs);
        }
        ttlMs = Math.max(ttlMs, longestTtlMs(record.value(), schemas, limits));
      }
      // The setting may have been fixed with nothing appended since, so append a tick to find out.
      settings.ifPresent(known -> ticks.append(known, Map.of()));
      return null;
    }
  }

  private Pause pause(long from, long through, long aheadMs, long ttlMs) {
    long waitMs = aheadMs <= Rules.MAX_CLOCK_STEP_MS ? 0 : ttlMs;
    return new Pause(
        from,
        through,
        System.nanoTime() + MILLISECONDS.toNanos(waitMs),
        ("the records at offsets %d to %d of %s have their producers' timestamps, which would put"
                + " the lease clock %d s ahead. Deciding goes on at %s, when every lease that this"
                + " could cut short has run out. To go on now, and end those leases early, restart"
                + " with --property %s=%s%d")
            .formatted(
                from,
                through,
                topic,
                aheadMs / 1_000,
                Instant.now().plusMillis(waitMs).truncatedTo(ChronoUnit.SECONDS),
                ACCEPT_PROPERTY,
                oneOfSeveral ? cluster.namespace() + ":" : "",
                through));
  }

  /** The longest TTL among the live leases, or null until the state has applied this offset. */
  private static @Nullable Long longestTtlMs(StateQueries state, long offset) {
    Progress progress = state.progress();
    if (progress == null || progress.getOffset() < offset) {
      return null;
    }
    var longest = new LongAccumulator(Math::max, 0);
    state.leases().forEach(row -> longest.accumulate(row.value().getTerms().getTtlMs()));
    return longest.get();
  }

  /** The longest TTL that a request asks for, or the default TTL if it cannot be decoded. */
  private static long longestTtlMs(byte @Nullable [] value, Catalogue schemas, Limits limits) {
    if (value == null) {
      return 0;
    }
    try {
      Request request = schemas.decode(WireSchema.REQUEST, value);
      if (request == null) {
        return limits.getDefaultTtlMs();
      }
      return request.getCommands().stream()
          .filter(command -> GRANTING.contains(command.getKind()))
          .mapToLong(command -> requireNonNullElse(command.getTtlMs(), limits.getDefaultTtlMs()))
          .filter(ttlMs -> ttlMs <= limits.getMaxTtlMs())
          .max()
          .orElse(0);
    } catch (MalformedException e) {
      return limits.getDefaultTtlMs();
    }
  }
}
