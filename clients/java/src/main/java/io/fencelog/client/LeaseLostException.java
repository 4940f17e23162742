package io.fencelog.client;

/**
 * A lease is over, or its token was refused. Stop the work that it guarded. To go on, acquire the
 * resource again and read its state anew, since someone else may have changed it.
 */
public final class LeaseLostException extends FencelogException {
  private static final long serialVersionUID = 1;

  /** How the loss came about, or came to light. */
  public enum Reason {
    /** The client's own deadline passed with no renewal confirmed: it was paused or cut off. */
    NOT_RENEWED,
    /** The coordinator ended the lease for want of a renewal. */
    EXPIRED,
    /** The lease reached its {@linkplain LeaseRequest#maxHold maximum hold}. */
    MAX_HOLD,
    /** Someone revoked the lease. */
    REVOKED,
    /** Someone transferred the resource to another holder. */
    TRANSFERRED,
    /** The lease had been released. */
    RELEASED,
    /** The namespace was restored from a backup, which ends every lease. */
    RESTORED,
    /** The resource has since been granted under a higher token. */
    STALE_TOKEN,
    /** The token was never granted for this resource. */
    UNKNOWN_TOKEN,
    /** The client was closed while the lease was held. */
    CLIENT_CLOSED,
    /** A reason that is newer than this client. */
    OTHER
  }

  private final String resource;
  private final long token;
  private final Reason reason;

  public LeaseLostException(String message, String resource, long token, Reason reason) {
    super(message);
    this.resource = resource;
    this.token = token;
    this.reason = reason;
  }

  public String resource() {
    return resource;
  }

  /** The token that no longer counts, or 0 if the lease ended before its token was known. */
  public long token() {
    return token;
  }

  public Reason reason() {
    return reason;
  }
}
