// Asks the server the same question over and over, while the tab is in view.

import { read } from './api.js';
import { unpause } from './pointer.js';

/** After this long without an answer, the last one no longer counts as current. */
const SLOW_MS = 2_500;
/** An ordinary answer comes sooner than this, and needs no notice meanwhile. */
const PROMPT_MS = 300;

export class Poll {
  /** @type {any} The latest answer, which outlives a failure and a change of the query. */
  data = null;
  /** @type {any} The query that `data` answers. Its labels come from this, not from the address. */
  answered = null;
  /** @type {import('./api.js').Failure | null} Why the latest attempt failed. */
  failure = null;
  /** When `data` came, in Unix milliseconds by this browser's clock. */
  answeredAt = 0;

  #route;
  #everyMs;
  #changed;
  #query = null;
  #waitingSince = null;
  #timer = 0;
  #round = 0;

  constructor(route, changed, everyMs = 1000) {
    this.#route = route;
    this.#changed = changed;
    this.#everyMs = everyMs;
  }

  get started() {
    return this.#query !== null;
  }

  /** Whether `data` answers an earlier query, such as the page before. */
  get outdated() {
    return this.data !== null && JSON.stringify(this.answered) !== JSON.stringify(this.#query);
  }

  /** Whether the answer to the latest query has failed to come promptly. */
  get overdue() {
    return this.outdated && (this.failure !== null || this.#waitedMs > PROMPT_MS);
  }

  get slow() {
    return this.#waitedMs > SLOW_MS;
  }

  get #waitedMs() {
    return this.#waitingSince === null ? 0 : performance.now() - this.#waitingSince;
  }

  /** Asks now. An answer to an earlier question that is still on its way is dropped. */
  async ask(query = this.#query ?? {}) {
    this.stop();
    this.#query = query;
    const round = this.#round;
    if (!document.hidden || !this.data) {
      this.#waitingSince ??= performance.now();
      const outcome = await read(this.#route, query).then(
        (data) => ({ data, answered: query, failure: null, answeredAt: Date.now() }),
        (failure) => ({ failure }),
      );
      if (round !== this.#round) return;
      // The reader asked for these rows, so they must not wait for the pointer to leave the old ones.
      if (this.outdated && !outcome.failure) unpause();
      Object.assign(this, outcome);
    }
    this.#waitingSince = null;
    this.#timer = setTimeout(() => this.ask(), this.#everyMs);
    this.#changed(this);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#round++;
  }
}
