import {
  checkNames,
  checkOptions,
  checkText,
  checkWhole,
  kindOf,
  LEASE_OPTIONS,
  WAIT_OPTIONS,
} from "./arguments.js";
import { DEFAULT_URL, type Fetch } from "./http/instance.js";
import { LossWatch } from "./http/losses.js";
import { HttpTransport } from "./http/transport.js";
import type { Work } from "./lease.js";
import type * as model from "./model.js";
import {
  type Changes,
  commitFields,
  type CommitOptions,
  committed,
  entryFields,
  heldAs,
} from "./protocol/commands.js";
import { decode, encode, type Fields, MOST_ITEMS } from "./protocol/wire.js";
import { inspect, observe, read } from "./queries.js";
import { TaskQueue } from "./queue.js";
import { LeaseRequest } from "./request.js";
import { environment, inCloudflareWorker } from "./runtime/host.js";
import { systemClock } from "./runtime/time.js";
import { type Logger, Session } from "./session.js";

export interface ClientOptions {
  /** The API key. The default is `FENCELOG_KEY`. */
  key?: string | undefined;
  /** How long a call tries for an answer. The default is 30 s. */
  timeoutMs?: number | undefined;
  /** Called with the round-trip time of each confirmed renewal. */
  onRenewal?: ((roundTripMs: number) => unknown) | undefined;
  /** The default is `console`. */
  logger?: Logger | undefined;
  /** Takes the place of the global `fetch`, such as to go through a proxy. */
  fetch?: Fetch | undefined;
}

/** A client of one Fencelog namespace. It connects when it is first used. */
export class Fencelog {
  readonly #session: Session;

  /**
   * @param urls A coordinator's URL, or several in a list or with commas between them. The default
   * is `FENCELOG_URL`, or else the address of `fencelog dev`.
   */
  constructor(urls?: string | readonly string[], options: ClientOptions = {}) {
    checkOptions(options, ["key", "timeoutMs", "onRenewal", "logger", "fetch"]);
    const { timeoutMs = 30_000, logger = console, onRenewal } = options;
    if (timeoutMs === 0) throw new TypeError("timeoutMs must be above 0");
    const given = urls || (environment("FENCELOG_URL") ?? DEFAULT_URL);
    const list = typeof given === "string" ? given.split(",") : checkNames("the URLs", given);
    const key = checkText("the key", options.key ?? environment("FENCELOG_KEY") ?? "").trim();
    const send = options.fetch ?? ((url, init) => fetch(url, init));
    const transport = new HttpTransport(list, key, send, systemClock, timeoutMs);
    this.#session = new Session({ transport, clock: systemClock, timeoutMs, logger, onRenewal });
    // A Worker has few connections and subrequests to spare, and its requests cannot share a poll.
    if (!inCloudflareWorker) this.#session.watch = new LossWatch(this.#session);
  }

  /**
   * Acquires a lease, renews it while the work runs, and releases it. A loss aborts `lease.signal`,
   * and makes this throw `LeaseLostError` once the work has stopped.
   */
  async withLease<T>(resource: string, options: model.LeaseOptions, work: Work<T>): Promise<T> {
    return this.lease(resource, options).run(work);
  }

  lease(resource: string, options: model.LeaseOptions = {}): LeaseRequest {
    checkOptions(options, LEASE_OPTIONS);
    return new LeaseRequest(this.#session, named(resource), options);
  }

  /** Asks for the first of the resources that is free and lacks the entry `unlessKey`. */
  leaseAnyOf(
    resources: Iterable<string>,
    options: model.LeaseOptions & { unlessKey?: string | undefined } = {},
  ): LeaseRequest {
    const { unlessKey } = checkOptions(options, [...LEASE_OPTIONS, "unlessKey"]);
    const anyOf = checkNames("the resources", resources);
    return new LeaseRequest(this.#session, { anyOf, unlessKey }, options);
  }

  /** Asks for all of the resources or none, under one token. */
  leaseAllOf(resources: Iterable<string>, options: model.LeaseOptions = {}): LeaseRequest {
    const allOf = checkNames("the resources", resources);
    return new LeaseRequest(this.#session, { allOf }, checkOptions(options, LEASE_OPTIONS));
  }

  /** Asks for the oldest lease that was transferred to the holder, and is not yet taken up. */
  leaseHandedTo(holder: string, options: model.WaitOptions = {}): LeaseRequest {
    const handedTo = checkText("the holder", holder);
    return new LeaseRequest(this.#session, { handedTo }, checkOptions(options, WAIT_OPTIONS));
  }

  queue(name: string): TaskQueue {
    return new TaskQueue(this.#session, name);
  }

  async read(resource: string, key = ""): Promise<model.Entry | undefined> {
    return read(this.#session, resource, key);
  }

  /** Sets an entry under a token from elsewhere, and returns its new version. */
  async write(
    resource: string,
    token: number,
    key: string,
    value: model.Value,
    options: model.WriteOptions = {},
  ): Promise<number> {
    const fields = { ...entryFields(resource, token, key, options), ...encode("the value", value) };
    return (await this.#session.demand("write", fields, options)).version;
  }

  /** Removes an entry under a token from elsewhere. */
  async delete(
    resource: string,
    token: number,
    key: string,
    options: model.WriteOptions = {},
  ): Promise<number> {
    const fields = entryFields(resource, token, key, options);
    return (await this.#session.demand("delete", fields, options)).version;
  }

  /** Makes several changes, all or none, under a token from elsewhere. */
  async commit(
    resource: string,
    token: number,
    changes: Changes = [],
    options: CommitOptions = {},
  ): Promise<model.Committed> {
    const fields = { ...heldAs(resource, token), ...commitFields(changes, options) };
    const answer = await this.#session.demand("commit", fields, options);
    if (options.then) this.#tookAway(resource, (own) => own === token, "RELEASED");
    return committed(answer);
  }

  async inspect(resource: string): Promise<model.ResourceStatus> {
    return inspect(this.#session, resource);
  }

  /** Yields the holder and the entries as they are now, and after each change that a poll finds. */
  observe(
    resource: string,
    keys: Iterable<string> = [],
    options: { intervalMs?: number | undefined; signal?: AbortSignal | undefined } = {},
  ): AsyncGenerator<model.Observation, void> {
    const { intervalMs = 1000, signal } = checkOptions(options, ["intervalMs", "signal"]);
    if (intervalMs === 0) throw new TypeError("intervalMs must be above 0");
    return observe(this.#session, resource, checkNames("the keys", keys), intervalMs, signal);
  }

  /** Lists the entries of the resources that begin with the prefix, or only those under one key. */
  async *entries(
    prefix = "",
    options: { key?: string | undefined } = {},
  ): AsyncGenerator<model.EntryInfo, void> {
    const { key } = checkOptions(options, ["key"]);
    if (key !== undefined) checkText("the key", key);
    const fields = { prefix: checkText("the prefix", prefix), key, limit: MOST_ITEMS };
    for await (const page of this.#session.pages("entries", fields))
      yield* page.entries.map(decode);
  }

  /** Lists the live leases on the resources that begin with the prefix. */
  leases(prefix = ""): AsyncGenerator<model.LeaseInfo, void> {
    return this.#leases({ prefix: checkText("the prefix", prefix) });
  }

  /** Lists the leases on that name, and on the subtrees above it. */
  leasesCovering(resource: string): AsyncGenerator<model.LeaseInfo, void> {
    return this.#leases(named(resource));
  }

  /** Lists the leases that cover the root, and those beneath it. */
  leasesOverlapping(root: string): AsyncGenerator<model.LeaseInfo, void> {
    return this.#leases({ ...named(root), subtree: true });
  }

  /** Ends the resource's lease, and returns its token. */
  async revoke(resource: string, options: model.RevokeOptions = {}): Promise<number> {
    const fields = { ...named(resource), ...checkOptions(options, ["ifToken", "reason"]) };
    const { token } = await this.#session.demand("revoke", fields);
    this.#tookAway(resource, (own) => own === token, "REVOKED", options.reason);
    return token;
  }

  /** Grants the resource to the holder in place of any lease on it, and returns the new token. */
  async transfer(
    resource: string,
    holder: string,
    options: model.TransferOptions = {},
  ): Promise<number> {
    checkOptions(options, ["ifToken", "reason", "principal", "ttlMs", "graceMs", "maxHoldMs"]);
    const fields = { ...named(resource), holder: checkText("the holder", holder), ...options };
    const { token } = await this.#session.demand("transfer", fields);
    this.#tookAway(resource, (own) => own < token, "TRANSFERRED", options.reason);
    return token;
  }

  /** Removes a resource for good, and returns whether there was anything to remove. */
  async purge(resource: string): Promise<boolean> {
    return (await this.#session.demand("purge", named(resource))).purged > 0;
  }

  /** Purges the resources with that prefix that are not in use, and returns how many. */
  async purgePrefix(prefix: string, options: { finishedBefore?: Date } = {}): Promise<number> {
    const { finishedBefore: date } = checkOptions(options, ["finishedBefore"]);
    if (date !== undefined && kindOf(date) !== "Date") {
      throw new TypeError(`finishedBefore must be a Date, not ${kindOf(date)}`);
    }
    const finishedBefore = date && checkWhole("the time of finishedBefore", date.getTime());
    const fields = { prefix: checkText("the prefix", prefix), finishedBefore };
    let purged = 0;
    for await (const step of this.#session.pages("purge", fields)) purged += step.purged;
    return purged;
  }

  /**
   * Withdraws the client's waiters and ends its leases. A lease with work under it is released when
   * that has stopped, which this does not wait for. A client that holds nothing needs no closing.
   */
  close(): Promise<void> {
    return this.#session.close();
  }

  async *#leases(fields: Fields): AsyncGenerator<model.LeaseInfo, void> {
    for await (const page of this.#session.pages("leases", { ...fields, limit: MOST_ITEMS })) {
      for (const lease of page.leases) {
        const { shared = false, subtree = false } = lease;
        yield { ...lease, remainingMs: Math.max(0, lease.remainingMs), shared, subtree };
      }
    }
  }

  /** Ends the client's own lease before the call that ended it at the coordinator returns. */
  #tookAway(...notice: Parameters<Session["notice"]>): void {
    // In a Worker the lease may belong to another request, whose signal this one must not touch.
    if (!inCloudflareWorker) this.#session.notice(...notice);
  }
}

function named(resource: string): Fields {
  return { resource: checkText("the resource", resource) };
}
