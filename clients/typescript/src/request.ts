import { checkWhole, checkWork } from "./arguments.js";
import { BusyError, LeaseLostError, RefusedError } from "./errors.js";
import { Lease, type Work } from "./lease.js";
import { adopt } from "./leases/acquisition.js";
import { guard, isSetback, obtain, pause } from "./leases/holding.js";
import { Keeper } from "./leases/keeper.js";
import type { LeaseOptions } from "./model.js";
import { type Fields, naming } from "./protocol/wire.js";
import type { Session } from "./session.js";

/** The terms of a lease that is yet to be asked for. It can be used any number of times. */
export class LeaseRequest {
  readonly #session: Session;
  readonly #subject: Fields;
  readonly #options: LeaseOptions;

  /** @internal */
  constructor(session: Session, subject: Fields, options: LeaseOptions) {
    this.#session = session;
    this.#subject = subject;
    this.#options = { ...options };
  }

  /**
   * Acquires the lease, runs the work and releases the lease. If it was lost on the way, this throws
   * `LeaseLostError` once the work has stopped, with any error of the work's as its `cause`.
   */
  async run<T>(work: Work<T>): Promise<T> {
    checkWork(work);
    return guard(await this.acquire(), work);
  }

  /** Returns a lease that the caller must release. */
  async acquire(): Promise<Lease> {
    return new Lease(await obtain(this.#session, this.#subject, this.#options));
  }

  /** Like `acquire`, but returns undefined if the resource is busy or nothing was handed over. */
  async tryAcquire(): Promise<Lease | undefined> {
    try {
      return await this.acquire();
    } catch (error) {
      const isAbsent = error instanceof RefusedError && error.code === "NOT_FOUND";
      if (error instanceof BusyError || isAbsent) return undefined;
      throw error;
    }
  }

  /** Takes over the renewal of a lease that exists, such as one that was transferred. */
  async adopt(token: number): Promise<Lease> {
    checkWhole("the token", token);
    const [session, options] = [this.#session, this.#options];
    const { resource, allOf = resource === undefined ? [] : [resource] } = this.#subject;
    const resources = allOf as string[];
    if (resources.length === 0) {
      throw new TypeError("to adopt a token, name its resources with lease() or leaseAllOf()");
    }
    if (options.shared || options.subtree) {
      throw new TypeError("an adopted lease keeps its extent, so leave out shared and subtree");
    }
    return session.waiting(options.signal, async (signal) => {
      const grant = await adopt(session, naming(resources, token), signal);
      return new Lease(new Keeper(session, { holder: options.holder ?? "", ...grant }, options));
    });
  }

  /**
   * Waits without limit, and runs the work while this process leads. After a loss or an outage it
   * stands again and runs the work anew. Returns what the work returns.
   */
  async lead<T>(work: Work<T>): Promise<T> {
    checkWork(work);
    const [session, options] = [this.#session, this.#options];
    if (options.waitMs !== undefined) {
      throw new TypeError("a candidate for leader waits without limit, so it takes no waitMs");
    }
    if (options.shared) {
      throw new TypeError("a leader's lease cannot be shared, since every candidate would lead");
    }
    const candidate = new LeaseRequest(session, this.#subject, { ...options, waitMs: Infinity });
    await session.waiting(options.signal, (signal) => session.transport.connect(signal));
    for (;;) {
      let lease: Lease | undefined;
      try {
        lease = await candidate.acquire();
        return await guard(lease, work);
      } catch (error) {
        const isOwnLoss = error instanceof LeaseLostError && error.token === lease?.token;
        if (session.closed || !(lease ? isOwnLoss : isSetback(error))) throw error;
        session.warn("Standing for leader again", error);
        if (!lease) await pause(session, options.signal);
      }
    }
  }
}
