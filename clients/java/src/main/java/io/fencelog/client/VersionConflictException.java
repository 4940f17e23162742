package io.fencelog.client;

/** An entry was not at the expected version, so it was left alone. The lease is unaffected. */
public final class VersionConflictException extends FencelogException {
  private static final long serialVersionUID = 1;

  private final long version;

  public VersionConflictException(String message, long version) {
    super(message);
    this.version = version;
  }

  /** The version that the entry had, or 0 if it was absent. */
  public long version() {
    return version;
  }
}
