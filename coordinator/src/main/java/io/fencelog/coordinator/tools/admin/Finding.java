package io.fencelog.coordinator.tools.admin;

/**
 * One result of a check.
 *
 * @param fix what to do about it, or empty if there is nothing to do
 */
public record Finding(Level level, String text, String fix) {
  /** How much a finding matters. */
  public enum Level {
    OK,
    /** The setting is hidden, or differs from the plan and is controlled by the Kafka provider. */
    MANAGED,
    /** The promises hold, with less margin than they should have. */
    WARNING,
    /** Commands are not being decided. */
    DOWN,
    /** A promise can break. */
    UNSAFE
  }

  static Finding ok(String text) {
    return new Finding(Level.OK, text, "");
  }

  public boolean isFailure() {
    return level.compareTo(Level.DOWN) >= 0;
  }
}
