// Looking at a resource, which needs no lease.

import { checkText } from "./arguments.js";
import { UnavailableError } from "./errors.js";
import type { Entry, Observation, ResourceStatus } from "./model.js";
import { accepted } from "./protocol/refusals.js";
import { decode, isRefusal } from "./protocol/wire.js";
import { sleep } from "./runtime/abort.js";
import type { Session } from "./session.js";

export async function read(
  session: Session,
  resource: string,
  key: string,
  signal?: AbortSignal,
): Promise<Entry | undefined> {
  const fields = { resource: checkText("the resource", resource), key: checkText("the key", key) };
  const answer = await session.ask("read", fields, { signal });
  if (isRefusal(answer) && answer.code === "NOT_FOUND") return undefined;
  return decode(accepted(answer, fields));
}

export async function inspect(
  session: Session,
  resource: string,
  signal?: AbortSignal,
): Promise<ResourceStatus> {
  const fields = { resource: checkText("the resource", resource) };
  const status = await session.demand("status", fields, { signal });
  const { state, token = 0, waiters, shared = false, subtree = false, blockedBy } = status;
  const holder = state === "FREE" ? undefined : status.holder;
  const remainingMs = Math.max(0, status.remainingMs ?? 0);
  return { state, token, holder, remainingMs, waiters, shared, subtree, blockedBy };
}

/** Polls, and yields what differs from the last look. After the first, it outlasts any outage. */
export async function* observe(
  session: Session,
  resource: string,
  keys: string[],
  intervalMs: number,
  stop: AbortSignal | undefined,
): AsyncGenerator<Observation, void> {
  let last: string | undefined;
  for (let pauseMs = 0; ; pauseMs = intervalMs) {
    try {
      const seen = await session.waiting(stop, async (signal) => {
        await sleep(session.clock, pauseMs, signal);
        return look(session, resource, keys, signal);
      });
      const versions = [...seen.entries].map(([key, { token, version }]) => [key, token, version]);
      const summary = JSON.stringify([seen.holder, seen.token, versions]);
      if (summary !== last) yield seen;
      last = summary;
    } catch (error) {
      if (session.closed || stop?.aborted) return;
      if (last === undefined || !(error instanceof UnavailableError)) throw error;
      session.warn(`Cannot observe '${resource}'`, error);
    }
  }
}

async function look(session: Session, resource: string, keys: string[], signal: AbortSignal) {
  // The entries come first, so that none is from a later lease than the one reported.
  const found = await Promise.all(keys.map((key) => read(session, resource, key, signal)));
  const { holder, token, shared, blockedBy } = await inspect(session, resource, signal);
  const entries = new Map<string, Entry>();
  keys.forEach((key, index) => found[index] && entries.set(key, found[index]));
  return { holder: shared || blockedBy ? undefined : holder, token, entries };
}
