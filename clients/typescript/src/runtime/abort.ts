// Cancellation. `AbortSignal.any` and `AbortSignal.timeout` would not follow an injected clock, and
// in Node 20 the first keeps memory for as long as its longest-lived source.

import type { Clock } from "./time.js";

/** One listener serves all callbacks of a signal, since Node warns of a leak from the eleventh. */
const callbacks = new WeakMap<AbortSignal, Set<() => void>>();

/** Calls back when the signal aborts, or now if it has. Returns a function that unsubscribes. */
export function onAbort(signal: AbortSignal | undefined, callback: () => void): () => void {
  if (signal?.aborted) callback();
  if (!signal || signal.aborted) return () => undefined;
  const all = callbacks.get(signal) ?? new Set();
  if (!callbacks.has(signal)) {
    callbacks.set(signal, all);
    signal.addEventListener("abort", () => all.forEach((each) => each()));
  }
  all.add(callback);
  return () => all.delete(callback);
}

/** Runs a task under a controller of its own, which aborts with `parent` or when the task ends. */
export async function scoped<T>(
  parent: AbortSignal | undefined,
  task: (scope: AbortController) => Promise<T>,
): Promise<T> {
  parent?.throwIfAborted();
  const scope = new AbortController();
  const unsubscribe = onAbort(parent, () => scope.abort(parent?.reason));
  try {
    return await task(scope);
  } finally {
    unsubscribe();
    scope.abort("the task has ended");
  }
}

/** Runs a task whose signal also aborts after `ms`, with the error that `late` makes. */
export function within<T>(
  clock: Clock,
  ms: number,
  late: () => Error,
  parent: AbortSignal | undefined,
  task: (signal: AbortSignal) => Promise<T>,
): Promise<T> {
  return scoped(parent, (scope) => {
    const cancel = clock.after(ms, () => scope.abort(late()));
    return task(scope.signal).finally(cancel);
  });
}

/** Rejects with the signal's reason as soon as that aborts. */
export async function sleep(clock: Clock, ms: number, signal?: AbortSignal): Promise<void> {
  await scoped(signal, (scope) => {
    return new Promise<void>((wake) => {
      onAbort(scope.signal, clock.after(ms, wake));
      onAbort(scope.signal, wake);
    });
  });
  signal?.throwIfAborted();
}
