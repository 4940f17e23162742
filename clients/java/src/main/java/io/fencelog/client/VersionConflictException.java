package io.fencelog.client;

/** An entry was not at the expected version, so it was left alone. The lease is unaffected. */
public final class VersionConflictException extends FencelogException {
  private static final long serialVersionUID = 1;

  private final long actualVersion;

  public VersionConflictException(String message, long actualVersion) {
    super(message);
    this.actualVersion = actualVersion;
  }

  /** The version that the entry had, or 0 if it was absent. */
  public long actualVersion() {
    return actualVersion;
  }
}
