// The plain values of the public API. Every duration is in milliseconds.

import type { LeaseLostError, OpenUnion } from "./errors.js";

/** What can be stored. A string is stored as UTF-8. */
export type Value = string | Uint8Array;

/** A stored value, in both forms. */
export interface Stored {
  readonly value: Uint8Array;
  /** The value as text. Reading this throws if the value is not UTF-8. */
  readonly text: string;
}

export interface Entry extends Stored {
  /** It counts up from 1. */
  readonly version: number;
  /** The token of the lease under which the entry was written. */
  readonly token: number;
}

export interface EntryInfo extends Entry {
  readonly resource: string;
  readonly key: string;
}

/** Where a lease stands, by its holder's own clock. `LOST` and `RELEASED` are final. */
export type LeaseState = "HELD" | "AT_RISK" | "LOST" | "RELEASED";

/** The options of any request for a lease, even one whose terms a transfer has set. */
export interface WaitOptions {
  /** How long to wait for it, or `Infinity`. The default is not to wait. */
  waitMs?: number | undefined;
  /** Gives up the wait. It has no effect on a lease that has been granted. */
  signal?: AbortSignal | undefined;
  /** Called when three quarters of the TTL have passed without a confirmed renewal. */
  onAtRisk?: (() => unknown) | undefined;
  /** Called once if the lease is lost. */
  onLost?: ((loss: LeaseLostError) => unknown) | undefined;
}

export interface Terms {
  /** How long a grant or renewal lasts. The default is the namespace's, normally 30 s. */
  ttlMs?: number | undefined;
  /** How long after the TTL the resource is still kept from others. It is normally 3 s. */
  graceMs?: number | undefined;
  /** The longest that renewals can keep the lease after its grant, for work that may hang. */
  maxHoldMs?: number | undefined;
}

export interface TaskOptions extends WaitOptions, Terms {
  /** The label that others see. The default is `pid@host`. */
  holder?: string | undefined;
}

export interface LeaseOptions extends TaskOptions {
  /** Lets other shared leases cover the same names. A shared lease cannot write. */
  shared?: boolean | undefined;
  /** Also covers every name that begins with the resource and a slash. */
  subtree?: boolean | undefined;
}

export interface WriteOptions {
  /** The change is refused unless the entry has this version, where 0 means absent. */
  expectedVersion?: number;
  /** For 15 minutes, the same key and command get the first answer again. */
  idempotencyKey?: string | undefined;
}

export interface RevokeOptions {
  /** The command is refused unless the live lease has this token. */
  ifToken?: number;
  reason?: string | undefined;
}

export interface TransferOptions extends RevokeOptions, Terms {
  /** The principal that may use the new lease. */
  principal?: string | undefined;
}

/** Who holds a resource, and how many wait for it. */
export interface ResourceStatus {
  readonly state: OpenUnion<"FREE" | "HELD" | "AT_RISK" | "GRACE">;
  /** The token of the lease that is described, or else the highest that was granted, or 0. */
  readonly token: number;
  readonly holder: string | undefined;
  readonly remainingMs: number;
  readonly waiters: number;
  readonly shared: boolean;
  readonly subtree: boolean;
  /** The lease's own resource, if it is a subtree above the one that was asked about. */
  readonly blockedBy: string | undefined;
}

export interface LeaseInfo {
  readonly resource: string;
  readonly state: OpenUnion<"HELD" | "AT_RISK" | "GRACE">;
  readonly token: number;
  readonly holder: string;
  readonly principal: string;
  readonly remainingMs: number;
  readonly ttlMs: number;
  readonly graceMs: number;
  readonly waiters: number;
  readonly shared: boolean;
  readonly subtree: boolean;
}

/** What a follower sees of a resource. */
export interface Observation {
  /** The holder of an exclusive lease on this very name. */
  readonly holder: string | undefined;
  /** The highest token granted, or 0. An entry with a lower token is from an earlier lease. */
  readonly token: number;
  /** Those of the observed keys that exist. */
  readonly entries: ReadonlyMap<string, Entry>;
}

/** How many of a queue's tasks are in each state. */
export interface TaskCounts {
  readonly ready: number;
  readonly delayed: number;
  readonly running: number;
  readonly finished: number;
  readonly failed: number;
}

export interface TaskInfo extends Stored {
  readonly id: string;
  readonly state: OpenUnion<keyof TaskCounts>;
  /** How many attempts have begun. */
  readonly attempts: number;
  readonly maxAttempts: number;
  /** The time until a delayed task is ready. */
  readonly delayMs?: number;
  /** The holder of its present attempt, or else of its last. */
  readonly holder?: string;
  /** How its last unfinished attempt ended, such as `RELEASED` or `EXPIRED`. */
  readonly cause?: string;
  readonly reason?: string;
  /** When it finished or failed. */
  readonly endedAt?: Date;
}

export interface Submitted {
  /** The ids that were new. */
  readonly added: string[];
  /** The ids that the queue had already, in any state, and that were left alone. */
  readonly existing: string[];
}

export interface Committed {
  /** Each changed entry's new version, in the order of the changes. */
  readonly versions: number[];
  readonly submitted: Submitted;
}
