import { FencelogError, lossReason, lost } from "./errors.js";
import type { Keeper } from "./leases/keeper.js";
import { accepted } from "./protocol/refusals.js";
import type { Answers, Fields, Page, Route, SendOptions, Transport } from "./protocol/wire.js";
import { scoped } from "./runtime/abort.js";
import type { Clock } from "./runtime/time.js";

/** Where the client reports trouble that it deals with itself. */
export interface Logger {
  warn(message: string): void;
}

/** Is told when a lease is added to `keepers` or has left it. */
export interface Watch {
  added(): void;
  removed(): void;
}

export interface Settings {
  transport: Transport;
  clock: Clock;
  timeoutMs: number;
  logger: Logger;
  onRenewal?: ((roundTripMs: number) => unknown) | undefined;
}

/** A lease that nobody wants is worth only a short delay, since it ends by itself anyway. */
const FAREWELL_MS = 5000;

/**
 * What the leases and queues of one client share.
 *
 * In a Worker, a timer or an AbortController belongs to the request that made it. So the session
 * has none of its own, and one client can serve many requests.
 */
export class Session {
  readonly transport: Transport;
  readonly clock: Clock;
  readonly timeoutMs: number;
  /** The leases that are being renewed. */
  readonly keepers = new Set<Keeper>();
  watch: Watch | undefined;
  closed = false;
  readonly #settings: Settings;
  readonly #waits = new Map<AbortController, Promise<unknown>>();

  constructor(settings: Settings) {
    this.transport = settings.transport;
    this.clock = settings.clock;
    this.timeoutMs = settings.timeoutMs;
    this.#settings = settings;
  }

  async ask<R extends Route>(route: R, fields: Fields, options?: SendOptions) {
    if (this.closed) throw closedError();
    return this.transport.send(route, fields, options);
  }

  /** Like `ask`, but throws the error for a refusal. */
  async demand<R extends Route>(route: R, fields: Fields, options?: SendOptions) {
    return accepted<Answers[R]>(await this.ask(route, fields, options), fields);
  }

  /** Asks for each page as it is needed. A page may be empty before the last. */
  async *pages<R extends "leases" | "entries" | "tasks" | "purge">(route: R, fields: Fields) {
    let after: string | undefined;
    do {
      const page = await this.demand(route, { ...fields, after });
      after = (page as Page).next;
      yield page;
    } while (after !== undefined);
  }

  /** Tries briefly to release a ticket or a lease. It never throws. */
  async farewell(fields: Fields): Promise<void> {
    const timeoutMs = Math.min(this.timeoutMs, FAREWELL_MS);
    await this.transport.send("release", fields, { timeoutMs }).catch(() => undefined);
  }

  /** Runs a wait that `close` cancels, as the caller's signal does, and then awaits. */
  async waiting<T>(signal: AbortSignal | undefined, wait: (signal: AbortSignal) => Promise<T>) {
    if (this.closed) throw closedError();
    return scoped(signal, (scope) => {
      const result = wait(scope.signal).finally(() => this.#waits.delete(scope));
      this.#waits.set(scope, result);
      return result;
    });
  }

  async close(): Promise<void> {
    this.closed = true;
    for (const scope of this.#waits.keys()) scope.abort(closedError());
    const evictions = () => [...this.keepers].map((keeper) => keeper.evict());
    await Promise.allSettled([...this.#waits.values(), ...evictions()]);
    // A wait may have had its grant already.
    await Promise.allSettled(evictions());
  }

  /** Ends the leases on the resource whose tokens the coordinator has said are over. */
  notice(resource: string, isOver: (token: number) => boolean, cause: string, note?: string): void {
    for (const keeper of this.keepers) {
      if (isOver(keeper.token) && keeper.resources.includes(resource)) {
        keeper.ended(lost(resource, keeper.token, lossReason(cause), note));
      }
    }
  }

  renewed(roundTripMs: number): void {
    this.tell(() => this.#settings.onRenewal?.(roundTripMs));
  }

  /** Calls a user's listener once the present step is over, and logs what it throws. */
  tell(listener: () => unknown): void {
    Promise.resolve()
      .then(listener)
      .catch((error: unknown) => this.warn("A listener failed", error));
  }

  warn(what: string, error: unknown): void {
    try {
      this.#settings.logger.warn(`fencelog: ${what}: ${describe(error)}`);
    } catch {
      // A logger that throws must not stop a renewal, and there is nowhere else to report it.
    }
  }
}

function closedError(): FencelogError {
  return new FencelogError("the client is closed");
}

/** Anything can be thrown, even what cannot be made into a string. */
export function describe(error: unknown): string {
  try {
    return String(error);
  } catch {
    return "an error without a description";
  }
}
