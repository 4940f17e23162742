package io.fencelog.coordinator.rules;

import io.fencelog.avro.Limits;
import io.fencelog.avro.Settings;
import io.fencelog.schemas.Codec;
import java.time.Duration;
import java.util.Optional;

/** The version of the rules that this code implements, and the settings that it accepts. */
public final class RuleVersion {
  public static final int CURRENT = 1;

  /** Encodes the settings that a CONFIGURE command returns as its outcome's value. */
  public static final Codec<Settings> SETTINGS =
      new Codec<>(Settings.getClassSchema(), Settings::customEncode);

  /** A value this large, with the names beside it, still fits Kafka's default record size. */
  static final int VALUE_CEILING_BYTES = 768 * 1024;

  /** This many outcomes, each with a holder's name, still fit one reply. */
  static final int COMMANDS_CEILING = 1_000;

  /** Keeps every sum of durations far from overflow. */
  static final long DURATION_CEILING_MS = Duration.ofDays(3_650).toMillis();

  private RuleVersion() {}

  public static Limits defaultLimits() {
    return Limits.newBuilder()
        .setMaxValueBytes(512 * 1024)
        .setMaxCommands(COMMANDS_CEILING)
        .setMaxWaiters(10_000)
        .setMinTtlMs(100)
        .setMaxTtlMs(Duration.ofDays(7).toMillis())
        .setDefaultTtlMs(30_000)
        .setDefaultGraceMs(3_000)
        .build();
  }

  /** What is wrong with these limits, if anything. */
  public static Optional<String> problem(Limits limits) {
    return outside("maxValueBytes", limits.getMaxValueBytes(), 1, VALUE_CEILING_BYTES)
        .or(() -> outside("maxCommands", limits.getMaxCommands(), 1, COMMANDS_CEILING))
        .or(() -> outside("maxWaiters", limits.getMaxWaiters(), 0, 1_000_000))
        .or(() -> outside("maxTtlMs", limits.getMaxTtlMs(), 1, DURATION_CEILING_MS))
        .or(() -> outside("minTtlMs", limits.getMinTtlMs(), 1, limits.getMaxTtlMs()))
        .or(() -> outside("defaultGraceMs", limits.getDefaultGraceMs(), 0, limits.getMaxTtlMs()))
        .or(
            () ->
                outside(
                    "defaultTtlMs",
                    limits.getDefaultTtlMs(),
                    limits.getMinTtlMs(),
                    limits.getMaxTtlMs()));
  }

  static void requireKnown(Settings settings) {
    if (settings.getRuleVersion() > CURRENT) {
      throw new CannotDecideException(
          "the log uses rule version %s and this Fencelog knows only %s: upgrade Fencelog"
              .formatted(settings.getRuleVersion(), CURRENT));
    }
  }

  static Optional<String> outside(String field, long value, long min, long max) {
    return value < min || value > max
        ? Optional.of(field + " must be from " + min + " to " + max + ", not " + value)
        : Optional.empty();
  }
}
