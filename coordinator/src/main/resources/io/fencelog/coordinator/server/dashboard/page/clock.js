// The server's two clocks, carried on between its answers. This browser's own time is never used.

/** The log's clock moves at least once a second while a lease is live. */
const TICK_MS = 1_100;
/** Past this, with no answer, a guess would be made up. */
const COAST_MS = 2_000;
const SAMPLES = 8;

export class Clock {
  #header = null;
  #heardAt = 0;
  #movedAt = 0;
  #offsets = [];

  /** Takes in an answer's header. The log moves only while something is live. */
  hear(header, anythingLive) {
    const now = performance.now();
    if (header.position !== this.#header?.position || !anythingLive) this.#movedAt = now;
    this.#header = header;
    this.#heardAt = now;
    this.#offsets = [...this.#offsets.slice(1 - SAMPLES), header.logTime - now];
  }

  /** An answer has the time of the last record, so the freshest of several is nearest the truth. */
  get logTime() {
    const { logTime } = this.#header;
    const guess = this.#heardAt + Math.max(...this.#offsets);
    return this.stalled ? logTime : Math.min(guess, logTime + TICK_MS) + this.#coasted;
  }

  get unixTime() {
    return this.#header.now + this.#coasted;
  }

  /** Whether the server answers, but its copy of the log has stood still with leases live. */
  get stalled() {
    return this.#heardAt - this.#movedAt > 4 * TICK_MS;
  }

  get #coasted() {
    return Math.min(performance.now() - this.#heardAt, COAST_MS);
  }
}
