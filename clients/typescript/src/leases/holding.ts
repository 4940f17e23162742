// The steps of holding a lease that a request and the worker loop share.

import { BusyError, LeaseLostError, UnavailableError } from "../errors.js";
import type { Lease, Work } from "../lease.js";
import type { LeaseOptions } from "../model.js";
import type { Fields } from "../protocol/wire.js";
import { sleep } from "../runtime/abort.js";
import { defaultHolder } from "../runtime/host.js";
import { jittered } from "../runtime/time.js";
import type { Session } from "../session.js";
import { acquire } from "./acquisition.js";
import { Keeper } from "./keeper.js";

/** Acquires a lease on the subject, which is fields such as `resource` or `queue`. */
export function obtain(session: Session, subject: Fields, options: LeaseOptions): Promise<Keeper> {
  const { ttlMs, graceMs, maxHoldMs, shared, subtree, waitMs = 0 } = options;
  const holder =
    "handedTo" in subject ? undefined : (options.holder ?? (ownName ??= defaultHolder()));
  const asking = { ...subject, holder, ttlMs, graceMs, maxHoldMs, shared, subtree };
  return session.waiting(options.signal, async (signal) => {
    return new Keeper(session, await acquire(session, asking, waitMs, signal), options);
  });
}

let ownName: string | undefined;

/** Runs work under a lease, and then releases the lease. */
export async function guard<T, L extends Lease>(lease: L, work: Work<T, L>): Promise<T> {
  const { keeper } = lease;
  const release = () => {
    return keeper.release().catch((error: unknown) => {
      if (error instanceof LeaseLostError) throw error;
      keeper.session.warn("A lease is left to expire", error);
    });
  };
  keeper.hasWork = true;
  let result;
  try {
    lease.ensureHeld();
    result = await work(lease);
  } catch (error) {
    // Work that is aborted throws whatever its libraries throw. The loss is what callers act on.
    await release().catch((loss: unknown) => {
      if (!stemsFrom(error, loss)) (loss as LeaseLostError).cause ??= error;
      throw loss;
    });
    throw error;
  }
  await release();
  return result;
}

/** Whether the loss is the error or one of its causes. As the loss's cause, it would form a cycle. */
function stemsFrom(error: unknown, loss: unknown): boolean {
  const seen = new Set();
  for (let each = error; each instanceof Error && !seen.has(each); each = each.cause)
    seen.add(each);
  return seen.has(loss);
}

/** Whether an acquire that failed like this may succeed later. */
export function isSetback(error: unknown): boolean {
  return [BusyError, LeaseLostError, UnavailableError].some((kind) => error instanceof kind);
}

/** Waits a little after a setback. */
export function pause(session: Session, stop: AbortSignal | undefined): Promise<void> {
  return session.waiting(stop, (signal) => sleep(session.clock, jittered(1000), signal));
}
