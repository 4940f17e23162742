import { checkOptions, checkWork, TASK_OPTIONS } from "../arguments.js";
import { BusyError, FinishedError, FullError, RefusedError } from "../errors.js";
import { Task, type Work } from "../lease.js";
import type { TaskOptions } from "../model.js";
import { onAbort } from "../runtime/abort.js";
import { describe, type Session } from "../session.js";
import { guard, isSetback, obtain, pause } from "./holding.js";

export interface WorkOptions extends TaskOptions {
  /** How many tasks run at once. The default is 1. */
  parallel?: number | undefined;
  /** Return once no task has run for this long. The default is never to return. */
  waitMs?: number | undefined;
  /** Makes the loop take no more tasks, and return when the running ones have ended. */
  signal?: AbortSignal | undefined;
  /** How long a task is kept back after its first error. It doubles with each attempt. */
  coolDownMs?: number | undefined;
  longestCoolDownMs?: number | undefined;
}

/** Shorter waits, one after another, would amount to polling. */
const SHORTEST_WAIT_BESIDE_WORK_MS = 1000;

/**
 * One call of `work`.
 *
 * Each of its slots waits in the queue's line, and runs the task that it gets. A slot whose wait
 * comes to nothing ends, unless it is the only one that is looking for tasks while others run some.
 * Each new task brings the ended slots back, and the work is done when no slot is left.
 *
 * @internal
 */
export class WorkLoop {
  readonly #session: Session;
  readonly #queue: string;
  readonly #handler: Work<unknown, Task>;
  readonly #options: WorkOptions;
  readonly #parallel: number;
  readonly #coolDownMs: number;
  readonly #longestCoolDownMs: number;
  readonly #stop = new AbortController();
  readonly #failures: unknown[] = [];
  #slots = 0;
  #running = 0;
  #done: () => void = () => undefined;

  constructor(session: Session, queue: string, handler: Work<unknown, Task>, options: WorkOptions) {
    checkWork(handler);
    checkOptions(options, [...TASK_OPTIONS, "parallel", "coolDownMs", "longestCoolDownMs"]);
    const { parallel = 1, coolDownMs = 1000, longestCoolDownMs = 300_000 } = options;
    if (!Number.isSafeInteger(parallel) || parallel < 1) {
      throw new TypeError(`parallel must be a whole number of at least 1, not ${parallel}`);
    }
    if (coolDownMs > longestCoolDownMs) {
      throw new TypeError(`coolDownMs must not exceed longestCoolDownMs, ${longestCoolDownMs}`);
    }
    this.#session = session;
    this.#queue = queue;
    this.#handler = handler;
    this.#options = options;
    this.#parallel = parallel;
    this.#coolDownMs = coolDownMs;
    this.#longestCoolDownMs = longestCoolDownMs;
  }

  async run(): Promise<void> {
    const session = this.#session;
    const unsubscribe = onAbort(this.#options.signal, () => this.#stop.abort());
    try {
      await session.waiting(this.#stop.signal, (signal) => session.transport.connect(signal));
      await new Promise<void>((done) => {
        this.#done = done;
        this.#fillSlots();
      });
    } catch (error) {
      if (!this.#stop.signal.aborted) throw error;
    } finally {
      unsubscribe();
    }
    if (this.#failures.length > 0) throw this.#failures[0];
  }

  #fillSlots(): void {
    while (this.#slots < this.#parallel) {
      this.#slots++;
      void this.#serve();
    }
  }

  async #serve(): Promise<void> {
    try {
      for (let task; (task = await this.#take()); this.#running--) {
        this.#running++;
        this.#fillSlots();
        await guard(task, (held) => this.#attempt(held)).catch((loss: unknown) => {
          this.#session.warn("Lost a task", loss);
        });
      }
    } catch (error) {
      if (!this.#stop.signal.aborted && !this.#session.closed) this.#failures.push(error);
      this.#stop.abort();
      this.#slots--;
    }
    if (this.#slots === 0) this.#done();
  }

  /** Returns the next task, or else gives up the slot. */
  async #take(): Promise<Task | undefined> {
    const { signal } = this.#stop;
    const { waitMs: idleMs = Infinity } = this.#options;
    for (;;) {
      const waitMs = this.#running > 0 ? Math.max(idleMs, SHORTEST_WAIT_BESIDE_WORK_MS) : idleMs;
      try {
        const options = { ...this.#options, waitMs, signal };
        return new Task(await obtain(this.#session, { queue: this.#queue }, options));
      } catch (error) {
        const isBusy = error instanceof BusyError && !(error instanceof FullError);
        if (isBusy || error instanceof FinishedError) {
          if (this.#running > 0 && this.#slots === this.#running + 1) continue;
          this.#slots--;
          return undefined;
        }
        if (!isSetback(error)) throw error;
        this.#session.warn("Cannot take a task, so trying again", error);
        await pause(this.#session, signal);
      }
    }
  }

  /** Finishes the task if its handler returns, and puts it back if that throws. */
  async #attempt(task: Task): Promise<void> {
    try {
      await this.#handler(task);
      if (task.isHeld) await task.finish();
    } catch (error) {
      if (task.state === "LOST") return;
      this.#session.warn(`Attempt ${task.attempt} at '${task.resource}' failed`, error);
      await this.#putBack(task, describe(error));
    }
  }

  async #putBack(task: Task, reason: string): Promise<void> {
    const doubledMs = this.#coolDownMs * 2 ** Math.min(task.attempt - 1, 32);
    try {
      await task.release({ coolDownMs: Math.min(doubledMs, this.#longestCoolDownMs), reason });
    } catch (error) {
      if (!(error instanceof RefusedError)) throw error;
      // A cool-down is limited to the namespace's longest TTL, which this lease's is within.
      this.#session.warn("The task cools down only for its TTL", error);
      await task.release({ coolDownMs: task.keeper.grant.ttlMs, reason });
    }
  }
}
