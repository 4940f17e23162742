package io.fencelog.coordinator.state;

import org.jspecify.annotations.Nullable;

/**
 * The local copy of the state cannot be relied on, and has to be loaded anew from the changelog.
 */
public final class BadStateException extends RuntimeException {
  private static final long serialVersionUID = 1;

  private final boolean changelogSuspect;

  BadStateException(String reason, boolean changelogSuspect) {
    super(reason);
    this.changelogSuspect = changelogSuspect;
  }

  public BadStateException(String reason, @Nullable Throwable cause) {
    super(reason, cause);
    this.changelogSuspect = false;
  }

  /** Whether the copy had only just been loaded, so that the fault may lie in the changelog. */
  public boolean changelogSuspect() {
    return changelogSuspect;
  }
}
