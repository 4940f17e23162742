import type { Grant } from "./acquisition.js";

/**
 * A lease's deadline, as its holder counts it.
 *
 * It counts from when the last confirmed command was first sent. The coordinator counts from when
 * that command was appended to the log, which is later, so the holder always gives up first.
 */
export class Tenure {
  deadline = -Infinity;
  /** Whether the maximum hold sets the deadline, so that no renewal can move it. */
  isCapped = false;
  readonly #ttlMs: number;
  #warningMs = 0;

  constructor({ ttlMs, remainingMs, sentAt }: Grant) {
    this.#ttlMs = ttlMs;
    this.confirmed(sentAt, remainingMs);
  }

  get atRiskFrom(): number {
    return this.deadline - this.#warningMs;
  }

  /** Answers may come out of order, and an older one takes nothing away. */
  confirmed(sentAt: number, remainingMs: number): void {
    const moves = sentAt + remainingMs > this.deadline;
    if (moves) this.deadline = sentAt + remainingMs;
    this.isCapped = remainingMs < this.#ttlMs || (this.isCapped && !moves);
    this.#warningMs = Math.max(this.#warningMs, Math.min(this.#ttlMs, remainingMs) / 4);
  }
}
