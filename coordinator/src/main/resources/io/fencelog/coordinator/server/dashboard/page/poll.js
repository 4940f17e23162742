// Asks the server the same question over and over, while the tab is in view.

import { read } from './api.js';

export class Poll {
  /** The latest answer, which outlives a failure. */
  data = null;
  /** Why the latest attempt failed, or null. */
  failure = null;
  /** When `data` came, in Unix milliseconds by this browser's clock. */
  answeredAt = 0;

  #route;
  #everyMs;
  #changed;
  #query = null;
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

  /** Asks now. An answer to an earlier question that is still on its way is dropped. */
  async ask(query = this.#query ?? {}) {
    this.stop();
    this.#query = query;
    const round = this.#round;
    if (!document.hidden || !this.data) {
      const outcome = await read(this.#route, query).then(
        (data) => ({ data, failure: null, answeredAt: Date.now() }),
        (failure) => ({ failure }),
      );
      if (round !== this.#round) return;
      Object.assign(this, outcome);
    }
    this.#timer = setTimeout(() => this.ask(), this.#everyMs);
    this.#changed(this);
  }

  stop() {
    clearTimeout(this.#timer);
    this.#round++;
  }
}
