package io.fencelog.schemas;

import java.util.Arrays;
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

  /** The version with this number, unless it is one that this release does not know. */
  public static Optional<RuleVersion> of(int number) {
    return Arrays.stream(values()).filter(version -> version.number() == number).findFirst();
  }

  /** The number that stands for this version in the log's settings. */
  public int number() {
    return ordinal() + 1;
  }

  public boolean isAtLeast(RuleVersion other) {
    return compareTo(other) >= 0;
  }

  /** All versions up to and including this one, oldest first. */
  public List<RuleVersion> withEarlier() {
    return List.of(values()).subList(0, number());
  }
}
