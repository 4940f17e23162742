// @ts-check
// The view of one queue: its counts, and its failed tasks.

import { h, named } from './dom.js';
import { FailedTasks } from './failed-tasks.js';
import { count } from './format.js';
import { queuesLink } from './place.js';
import { Poll } from './poll.js';
import { cursorPager, STATES, unservedBadge } from './queue-counts.js';
import { card, fact, oldRows, waiterCount } from './widgets.js';

/** @typedef {import('./queue-counts.js').Counts} Counts */

/**
 * @typedef {object} Answer
 * @property {Counts} counts
 * @property {import('./failed-tasks.js').FailedTask[]} failed
 * @property {string} [next]
 * @property {boolean} mayRetry
 */

export class QueueView {
  #name;
  #changed;
  /** The cursor of the page that is drawn. */
  #after = '';
  #failed;

  /**
   * @param {string} name
   * @param {unknown} _clock
   * @param {() => void} changed
   */
  constructor(name, _clock, changed) {
    this.#name = name;
    this.#changed = changed;
    this.#failed = new FailedTasks(name, changed);
    this.poll = new Poll('queue', () => this.#heard());
  }

  /** @returns {Answer} */
  get #answer() {
    return this.poll.data;
  }

  get anythingLive() {
    return this.#answer.counts.running > 0;
  }

  /** @param {{after: string}} place */
  show({ after }) {
    void this.poll.ask({ name: this.#name, after });
  }

  stop() {
    this.poll.stop();
  }

  draw() {
    const { counts, failed, next, mayRetry } = this.#answer;
    const none = this.#after ? 'There are no more.' : 'None.';
    return [
      h('a.back', { href: queuesLink() }, '← All queues'),
      h('div.title', h('h1', named(this.#name)), h('span.chip', 'queue'), unservedBadge(counts)),
      h(
        `dl.card.facts.queue-facts${counts.failed > 0 ? '.with-failures' : ''}`,
        STATES.map(({ state, title, note }) =>
          fact(title, h(`span.${state}`, count(counts[state])), note),
        ),
        fact('Idle workers', waiterCount(counts.waiters), 'waiting for a task'),
      ),
      card(
        'failed-tasks',
        'Failed tasks',
        [oldRows(this.poll), counts.failed > 1 && h('span.note', 'Oldest first')],
        this.#failed.draw(failed, mayRetry) ?? h('p.none', none),
        cursorPager('failed tasks', { queue: this.#name }, this.#after, next),
      ),
    ];
  }

  #heard() {
    const after = this.poll.answered?.after ?? '';
    if (after !== this.#after) {
      this.#after = after;
      this.#failed = new FailedTasks(this.#name, this.#changed);
    }
    this.#changed();
  }
}
