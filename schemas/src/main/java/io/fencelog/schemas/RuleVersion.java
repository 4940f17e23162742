package io.fencelog.schemas;

import io.fencelog.avro.Settings;
import java.util.List;
import java.util.Optional;

/**
 * A version of the rules. A log says which one decides its records, and that version fixes the four
 * schemas, the {@linkplain CommandShape shapes of the commands} and every decision. A released
 * version never changes.
 */
public enum RuleVersion {
  V1,
  V2;

  /** The version at which a new namespace starts. The generated classes follow its schemas. */
  public static final RuleVersion NEWEST = V2;

  private static final List<RuleVersion> ALL = List.of(values());

  /** The version with this number, unless it is one that this release does not know. */
  public static Optional<RuleVersion> of(int number) {
    return ALL.stream().filter(version -> version.number() == number).findFirst();
  }

  /** The version that a log's settings are at, which this release must know. */
  public static RuleVersion of(Settings settings) {
    return ALL.get(settings.getRuleVersion() - 1);
  }

  /** The number that stands for this version in the log's settings. */
  @SuppressWarnings("EnumOrdinal") // Versions are only ever added at the end.
  public int number() {
    return ordinal() + 1;
  }

  public boolean isAtLeast(RuleVersion other) {
    return compareTo(other) >= 0;
  }

  /** All versions up to and including this one, oldest first. */
  public List<RuleVersion> withEarlier() {
    return ALL.subList(0, number());
  }
}
