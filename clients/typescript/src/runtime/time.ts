/** The clock and the timers that the client runs on. All times are in milliseconds. */
export interface Clock {
  /** Never goes back, and goes on during a suspend. */
  now(): number;
  /** Calls back after a time, and returns a function that cancels the call. */
  after(ms: number, callback: () => void): () => void;
}

/** `setTimeout` fires at once when it is given more than this. */
const LONGEST_TIMER_MS = 2 ** 31 - 1;
/** The two clocks differ by this much through rounding and slewing alone. */
const NOISE_MS = 10;

/**
 * Makes a `now` of a monotonic clock, which may stand still while the machine is suspended, and a
 * wall clock, which may be set back. Whenever the wall clock has gained on the other, the gain is
 * counted as time that has passed. The price is that setting it forward looks like a suspend.
 */
export function countingSuspends(monotonic: () => number, wall: () => number): () => number {
  let suspendedMs = 0;
  let lastLead = Infinity;
  return () => {
    // The process may be paused between two readings, which must not look like a gain.
    const [before, time, after] = [monotonic(), wall(), monotonic()];
    const gainMs = time - after - lastLead;
    if (gainMs > NOISE_MS) suspendedMs += gainMs;
    lastLead = time - before;
    return after + suspendedMs;
  };
}

export const systemClock: Clock = {
  now: countingSuspends(
    () => performance.now(),
    () => Date.now(),
  ),
  after(ms, callback) {
    let timer: ReturnType<typeof setTimeout>;
    const wait = (leftMs: number): void => {
      const next = leftMs > LONGEST_TIMER_MS ? () => wait(leftMs - LONGEST_TIMER_MS) : callback;
      timer = setTimeout(next, Math.min(leftMs, LONGEST_TIMER_MS));
    };
    wait(Math.ceil(Math.max(0, ms)));
    return () => clearTimeout(timer);
  },
};

/** A random time between half of `ms` and all of it, so that callers do not retry in step. */
export function jittered(ms: number): number {
  return ms * (0.5 + Math.random() / 2);
}
