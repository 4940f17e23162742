import { onAbort, sleep } from "../runtime/abort.js";
import { type Clock, jittered } from "../runtime/time.js";
import { type HttpRequest, type Instance, PROBE, Undecided } from "./instance.js";

const PROBE_INTERVAL_MS = 5000;
const PROBE_PATIENCE_MS = 2000;

export interface Call extends HttpRequest {
  /** How overdue an answer must be before the request is also sent to the next instance. */
  silenceMs: number;
  /** Whether it cannot afford to heed `Retry-After`. */
  urgent?: boolean;
  /** Whether an instance that has no room for it is still good for other calls. */
  dispensable?: boolean;
}

/**
 * Chooses the instance for each call.
 *
 * A call goes to the preferred instance. If that fails or stays silent, the call is also sent to
 * the next, and the first decision wins. The preference moves only to an instance that has just
 * answered: the winner of such a race, or one that a background probe finds active. So a slow
 * cluster does not make it flap, and no caller waits to learn whether a dead instance is back.
 */
export class Failover {
  /** In order of preference. The list is replaced, never changed. */
  #order: readonly Instance[];
  #probeAt = -Infinity;
  readonly #clock: Clock;

  constructor(instances: readonly Instance[], clock: Clock) {
    this.#order = instances;
    this.#clock = clock;
  }

  get trouble(): string {
    return this.#order.map((instance) => `${instance.url} ${instance.trouble}`).join("; ");
  }

  /**
   * Tries until an instance decides, or all fail for good. The caller then aborts the signal.
   * `checkTime` throws once it is too late for another try.
   */
  send(call: Call, signal: AbortSignal, checkTime: () => void): Promise<object> {
    const order = this.#order;
    return new Promise((resolve, reject) => {
      const failures: Error[] = [];
      let started = 0;
      const start = (index: number): void => {
        const instance = order[index];
        if (!instance || index < started || signal.aborted) return;
        started++;
        const passOn = () => start(index + 1);
        if (started < order.length) onAbort(signal, this.#clock.after(call.silenceMs, passOn));
        this.#persist(instance, call, signal, checkTime, passOn).then(
          (answer) => {
            if (!call.dispensable) this.#answered(order, index);
            resolve(answer);
          },
          (error: unknown) => {
            const failure = error as Error;
            if (failures.push(failure) === order.length) reject(failures[0] ?? failure);
            passOn();
          },
        );
      };
      onAbort(signal, () => reject(signal.reason as Error));
      start(0);
    });
  }

  async #persist(
    instance: Instance,
    call: Call,
    signal: AbortSignal,
    checkTime: () => void,
    onTrouble: () => void,
  ) {
    for (let pauseMs = 100; ; pauseMs = Math.min(2 * pauseMs, 1000)) {
      try {
        // Any release can renew a lease, and a renewal has no time for a probe.
        if (!instance.isSupported && !call.urgent && call.path !== PROBE.path) {
          await instance.request({ ...PROBE, patienceMs: call.patienceMs }, signal);
        }
        checkTime();
        return await instance.request(call, signal);
      } catch (error) {
        if (!(error instanceof Undecided)) throw error;
        onTrouble();
        const askedMs = call.urgent ? 0 : error.afterMs;
        await sleep(this.#clock, Math.max(askedMs, jittered(pauseMs)), signal);
      }
    }
  }

  #answered(order: readonly Instance[], index: number): void {
    const now = this.#clock.now();
    if (index > 0 && this.#order === order) {
      this.#order = [...order.slice(index), ...order.slice(0, index)];
      this.#probeAt = now + PROBE_INTERVAL_MS;
    }
    const [preferred, ...others] = this.#order;
    if (now >= this.#probeAt && preferred?.role && preferred.role !== "active") {
      this.#probeAt = now + PROBE_INTERVAL_MS;
      for (const other of others) this.#preferIfActive(other).catch(() => undefined);
    }
  }

  async #preferIfActive(other: Instance): Promise<void> {
    await other.request({ ...PROBE, patienceMs: PROBE_PATIENCE_MS }, new AbortController().signal);
    if (other.role === "active") {
      this.#order = [other, ...this.#order.filter((each) => each !== other)];
    }
  }
}
