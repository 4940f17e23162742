/** The base class of this client's errors. Bad arguments get a `TypeError` instead. */
export class FencelogError extends Error {
  override name = "FencelogError";
}

/** No answer came in time, so the command may or may not have taken effect. */
export class UnavailableError extends FencelogError {
  override name = "UnavailableError";
}

/** Someone else has the resource, no task is ready, or a quota is used up. */
export class BusyError extends FencelogError {
  override name = "BusyError";
  readonly resource?: string;
  readonly holder?: string;
  /** How long the lease in the way lasts, unless it is renewed. */
  readonly remainingMs?: number;
  readonly isShared: boolean = false;
  readonly isSubtree: boolean = false;
  /** Whether `holder` holds nothing yet, but is ahead in the queue. */
  readonly isWaiting: boolean = false;
  /** The resource of the lease in the way, if that is another one. */
  readonly blockedBy?: string;
}

/** @internal The request could not even wait, which does not show that no task is ready. */
export class FullError extends BusyError {}

/** A queue or a pool has no unfinished task. */
export class FinishedError extends FencelogError {
  override name = "FinishedError";
}

/** The entry has another `version` than was expected: 0 if it is absent. */
export class VersionConflictError extends FencelogError {
  override name = "VersionConflictError";

  constructor(
    message: string,
    readonly version: number,
  ) {
    super(message);
  }
}

/** Any other refusal, with a stable `code` such as `INVALID` or `FORBIDDEN`. */
export class RefusedError extends FencelogError {
  override name = "RefusedError";

  constructor(
    message: string,
    readonly code: string,
  ) {
    super(message);
  }
}

const LOSSES = {
  NOT_RENEWED: "was not renewed in time: this process was paused, or no coordinator answered",
  EXPIRED: "expired",
  MAX_HOLD: "reached its maximum hold",
  REVOKED: "was revoked",
  TRANSFERRED: "was transferred",
  RELEASED: "was released",
  RESTORED: "ended when the namespace was restored",
  STALE_TOKEN: "is stale, since the resource has been granted again",
  UNKNOWN_TOKEN: "was never granted in this namespace, or its resource was purged since",
  CLIENT_CLOSED: "ended as its client closed",
  OTHER: "has ended",
};

/** One of these strings, or one that a later release adds. */
export type OpenUnion<Known extends string> = Known | (string & {});

export type KnownReason = keyof typeof LOSSES;

/** How the loss of a lease came about, or came to light. */
export type LossReason = OpenUnion<KnownReason>;

/** @internal The reason for a cause or a code from a coordinator, which may be a later release. */
export function lossReason(cause = "OTHER"): KnownReason {
  if (cause === "UNCONFIRMED") return "EXPIRED";
  return Object.hasOwn(LOSSES, cause) ? (cause as KnownReason) : "OTHER";
}

/**
 * A lease is over, or its token was refused. Stop the work that it guarded. To go on, acquire the
 * resource again and read its state anew, since someone may have changed it.
 */
export class LeaseLostError extends FencelogError {
  override name = "LeaseLostError";

  constructor(
    message: string,
    readonly resource: string,
    readonly token: number,
    readonly reason: LossReason,
  ) {
    super(message);
  }
}

/** @internal */
export function lost(resource: string, token: number, reason: KnownReason, note?: string) {
  const message = `the lease on '${resource}' with token ${token} ${LOSSES[reason]}`;
  return new LeaseLostError(note ? `${message}: ${note}` : message, resource, token, reason);
}
