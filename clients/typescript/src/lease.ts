import { checkDuration, checkOptions, checkText } from "./arguments.js";
import { RefusedError } from "./errors.js";
import type { Keeper } from "./leases/keeper.js";
import type { Committed, Entry, LeaseState, Stored, Value, WriteOptions } from "./model.js";
import {
  asReason,
  type Changes,
  commitFields,
  type CommitOptions,
  committed,
  entryFields,
} from "./protocol/commands.js";
import { decode, encode, naming } from "./protocol/wire.js";
import { read } from "./queries.js";
import { sleep } from "./runtime/abort.js";

export type Work<T, L extends Lease = Lease> = (lease: L) => T | PromiseLike<T>;

export interface ReleaseOptions {
  /** Keeps the resource from everyone for this long. */
  coolDownMs?: number | undefined;
  /** It is cut to one line of 512 bytes. */
  reason?: string | undefined;
}

/** A granted lease. It is renewed until it is released or lost, and a loss is final. */
export class Lease {
  /** The fencing token: higher than that of every earlier grant that conflicts with it. */
  readonly token: number;
  /** The names that were leased: for a subtree lease, its roots. */
  readonly resources: readonly string[];
  readonly holder: string;
  readonly isShared: boolean;
  readonly isSubtree: boolean;
  readonly #keeper: Keeper;
  readonly #member: string | undefined;

  /** @internal */
  constructor(keeper: Keeper, member?: string) {
    this.token = keeper.token;
    this.resources = keeper.resources;
    this.holder = keeper.grant.holder ?? "";
    this.isShared = keeper.grant.shared ?? false;
    this.isSubtree = keeper.grant.subtree ?? false;
    this.#keeper = keeper;
    this.#member = member;
  }

  /** @internal */
  get keeper(): Keeper {
    return this.#keeper;
  }

  /** The resource that reads and writes go to. For a set of several, choose it with `on`. */
  get resource(): string {
    if (this.#member === undefined && this.resources.length > 1) {
      throw new TypeError("this lease is on a set, so say which member: lease.on(resource)");
    }
    return this.#member ?? this.#keeper.resources[0];
  }

  get state(): LeaseState {
    return this.#keeper.state;
  }

  /** Whether it is held or at risk. This can be out of date as soon as it is read. */
  get isHeld(): boolean {
    return this.#keeper.isHeld;
  }

  /** The time until the client counts the lease as lost, unless a renewal is confirmed. */
  get remainingMs(): number {
    return this.#keeper.remainingMs;
  }

  /** Aborts when the lease is lost or released, with a `LeaseLostError` as its reason. */
  get signal(): AbortSignal {
    return this.#keeper.signal;
  }

  /**
   * Throws `LeaseLostError` unless the lease is held. It costs no I/O, and it reads the clock, so it
   * is right even straight after the event loop was blocked.
   */
  ensureHeld(): void {
    this.#keeper.ensureHeld();
  }

  /** Sleeps, but throws as soon as the lease is over. */
  async sleep(ms: number): Promise<void> {
    checkDuration("the time to sleep", ms);
    await sleep(this.#keeper.session.clock, ms, this.signal);
    this.ensureHeld();
  }

  /** Whether the name is one of its resources or, for a subtree lease, beneath one. */
  covers(resource: string): boolean {
    checkText("the resource", resource);
    return this.resources.some((root) => {
      return resource === root || (this.isSubtree && resource.startsWith(`${root}/`));
    });
  }

  /** The same lease, reading and writing a member of its set, or a name in its subtree. */
  on(resource: string): Lease {
    // The coordinator would refuse such a write for its token, as if the lease were lost.
    if (!this.covers(resource)) throw new TypeError(`this lease does not cover '${resource}'`);
    return new Lease(this.#keeper, resource);
  }

  async read(key = ""): Promise<Entry | undefined> {
    return read(this.#keeper.session, this.resource, key);
  }

  /** Sets an entry, and returns its new version. */
  async write(key: string, value: Value, options: WriteOptions = {}): Promise<number> {
    const fields = { ...this.#entry(key, options), ...encode("the value", value) };
    return (await this.#keeper.change("write", fields, options)).version;
  }

  /** Removes an entry, and returns the version of the removal. */
  async delete(key: string, options: WriteOptions = {}): Promise<number> {
    return (await this.#keeper.change("delete", this.#entry(key, options), options)).version;
  }

  /** Makes several changes, all or none. */
  async commit(changes: Changes = [], options: CommitOptions = {}): Promise<Committed> {
    const fields = commitFields(changes, options, this.#member);
    if (fields.changes) this.#ensureExclusive();
    const lease = naming(this.resources, this.token);
    return committed(await this.#keeper.change("commit", { ...lease, ...fields }, options));
  }

  /** Gives the lease up. Throws `LeaseLostError` if it was lost before. */
  async release(options: ReleaseOptions = {}): Promise<void> {
    const { coolDownMs, reason } = checkOptions(options, ["coolDownMs", "reason"]);
    if ((!coolDownMs && !reason) || !this.isHeld) return this.#keeper.release();
    await this.#keeper.change("release", {
      ...naming(this.resources, this.token),
      coolDownMs: coolDownMs || undefined,
      reason: asReason(reason ?? ""),
    });
  }

  #entry(key: string, options: WriteOptions) {
    this.#ensureExclusive();
    return entryFields(this.resource, this.token, key, options);
  }

  #ensureExclusive(): void {
    if (this.isShared) {
      throw new RefusedError("a shared lease cannot write; take an exclusive one", "FORBIDDEN");
    }
  }
}

/** One attempt at a task: a lease on the resource QUEUE/ID. Only `finish` completes the task. */
export class Task extends Lease {
  /** The task's name within its queue. */
  readonly id: string;
  /** Which attempt this is, from 1. */
  readonly attempt: number;
  readonly #stored: Stored;

  /** @internal */
  constructor(keeper: Keeper) {
    super(keeper);
    this.id = this.resource.slice(this.resource.lastIndexOf("/") + 1);
    this.attempt = keeper.grant.attempt ?? 1;
    this.#stored = decode(keeper.grant);
  }

  /** What was submitted with the task. */
  get value(): Uint8Array {
    return this.#stored.value;
  }

  /** The value as text. Reading this throws if the value is not UTF-8. */
  get text(): string {
    return this.#stored.text;
  }

  /** Makes the changes, submits any follow-up tasks and finishes this one, all or none. */
  async finish(changes?: Changes, options: Omit<CommitOptions, "then"> = {}): Promise<Committed> {
    checkOptions(options, ["submit", "idempotencyKey"]);
    return this.commit(changes, { ...options, then: "finish" });
  }
}
