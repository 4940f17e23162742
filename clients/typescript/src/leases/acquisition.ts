// The first half of a lease's life: asking, waiting in the queue and confirming the grant.

import { FencelogError, UnavailableError, lost } from "../errors.js";
import { accepted, errorFor } from "../protocol/refusals.js";
import { type Fields, isRefusal, naming, type Problem, type Renewal } from "../protocol/wire.js";
import { sleep } from "../runtime/abort.js";
import type { Session } from "../session.js";

/** A lease with at least half of its time left. Its `remainingMs` counts from `sentAt`. */
export interface Grant extends Renewal {
  resources: [string, ...string[]];
  sentAt: number;
}

/** With less than this left of a wait, a refusal is taken for the wait's end. */
const ALLOWANCE_MS = 250;
/** If a ticket ended like this, the caller never got a lease under it, and may ask again. */
const MISSED = ["UNKNOWN_TICKET", "STALE_TOKEN", "UNCONFIRMED", "EXPIRED", "RELEASED"];

/** Asks with the fields of `/v1/acquire`. If it throws, it leaves no ticket behind. */
export async function acquire(
  session: Session,
  asking: Fields,
  waitMs: number,
  signal: AbortSignal,
): Promise<Grant> {
  await session.transport.connect(signal);
  let waitEnds = session.clock.now() + waitMs;
  for (let misses = 0; ;) {
    const ticket = crypto.randomUUID();
    const withdraw = () => {
      const { resource, allOf: resources, queue } = asking;
      return session.farewell({ resource, resources, queue, ticket });
    };
    let result;
    try {
      result = await attempt(session, { ...asking, ticket }, waitEnds, signal);
      signal.throwIfAborted();
    } catch (error) {
      await withdraw();
      throw error;
    }
    if (!isRefusal(result)) return result;

    const missed = MISSED.includes(
      result.code === "LEASE_ENDED" ? (result.cause ?? "") : result.code,
    );
    // A poll that was delayed could still queue the ticket, and a set may have ended only in part.
    if (waitMs > 0 || (asking.allOf && result.code !== "HELD")) await withdraw();
    const leftMs = waitEnds - session.clock.now();
    if (result.code === "HELD" && leftMs > ALLOWANCE_MS) {
      session.warn("Lost a place in a queue, so joining it again", result.detail);
      await sleep(session.clock, ALLOWANCE_MS, signal);
    } else if (result.code === "HELD" && waitMs > 0 && !result.holder && !("queue" in asking)) {
      // A server that ends a wait ahead of a slow log names nobody, so ask once more.
      waitMs = 0;
      waitEnds = session.clock.now();
    } else if (!missed) {
      // Only a request at the very end of a wait can learn that its queue is finished.
      const isIdle = result.code === "FINISHED" && waitMs > 0 && "queue" in asking;
      throw errorFor(isIdle ? { ...result, code: "HELD" } : result, asking);
    } else if (leftMs < -session.timeoutMs && misses++ > 0) {
      throw new UnavailableError("each grant ended before it could be confirmed; raise the TTL");
    }
    // If the wait is over, the next attempt does not queue, and its refusal names the holder.
  }
}

/** Takes up a lease that was granted to someone else, or transferred. */
export async function adopt(session: Session, held: Fields, signal: AbortSignal): Promise<Grant> {
  await session.transport.connect(signal);
  const sentAt = session.clock.now();
  const renewal = await session.demand("renew", held, { signal });
  return accepted(await confirm(session, grantOf(renewal, sentAt), signal), held);
}

/** Polls under one ticket, until it is granted or refused. */
async function attempt(
  session: Session,
  asking: Fields,
  waitEnds: number,
  signal: AbortSignal,
): Promise<Grant | Problem> {
  for (;;) {
    const sentAt = session.clock.now();
    const waitMs = Math.max(0, waitEnds - sentAt);
    const fields = { ...asking, waitMs: waitMs || undefined };
    const timeoutMs = waitMs + session.timeoutMs;
    const answer = await session.ask("acquire", fields, { timeoutMs, signal });
    if (isRefusal(answer)) return answer;
    if (!("pending" in answer)) return confirm(session, grantOf(answer, sentAt), signal);
  }
}

/** Renews a grant until an answer arrives with half of its time still left. */
async function confirm(
  session: Session,
  grant: Grant,
  signal: AbortSignal,
): Promise<Grant | Problem> {
  const { resources, token } = grant;
  const giveUpAt = session.clock.now() + session.timeoutMs;
  for (;;) {
    const sentAt = session.clock.now();
    if (grant.remainingMs <= 0) throw lost(resources[0], token, "MAX_HOLD");
    if (sentAt - grant.sentAt <= grant.remainingMs / 2) return grant;
    if (sentAt > giveUpAt) {
      throw new UnavailableError("each answer took over half of the lease's time; raise the TTL");
    }
    const answer = await session.ask("renew", naming(resources, token), { signal });
    if (isRefusal(answer)) return answer;
    grant = { ...grant, remainingMs: grantOf(answer, sentAt).remainingMs, sentAt };
  }
}

/** A lease without a deadline would be held for ever, so an incomplete answer is an error. */
function grantOf(answer: Renewal, sentAt: number): Grant {
  const [first, ...others] = answer.resources ?? [answer.resource];
  const missing = (["token", "remainingMs", "ttlMs"] as const).find((name) => {
    return !Number.isSafeInteger(answer[name]);
  });
  if (first === undefined || missing) {
    throw new FencelogError(
      `the answer grants a lease but has no ${missing ?? "resource"}, so it was given up; check that the address is a Fencelog coordinator's`,
    );
  }
  return { ...answer, resources: [first, ...(others as string[])], sentAt };
}
