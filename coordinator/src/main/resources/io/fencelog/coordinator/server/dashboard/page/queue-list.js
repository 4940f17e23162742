// @ts-check
// The view of all queues, with their counts.

import { h, named } from './dom.js';
import { count } from './format.js';
import { ALL_QUEUES, leftQueuesAt, link } from './place.js';
import { Poll } from './poll.js';
import { cursorPager, STATES, unservedBadge } from './queue-counts.js';
import { SearchField } from './search-field.js';
import { card, column, oldRows, underPrefixes, waiterCount } from './widgets.js';

/** @typedef {import('./queue-counts.js').Counts} Counts */
/** @typedef {{header: {prefixes: string[]}, queues: Counts[], next?: string}} Answer */

export class QueueList {
  #search = new SearchField('Search the queues', 'Name starts with', ALL_QUEUES);

  /**
   * @param {string} _subject
   * @param {unknown} _clock
   * @param {() => void} changed
   */
  constructor(_subject, _clock, changed) {
    this.poll = new Poll('queues', changed);
  }

  /** @returns {Answer} */
  get #answer() {
    return this.poll.data;
  }

  get anythingLive() {
    return this.#answer.queues.some((queue) => queue.running > 0);
  }

  /** @param {{search: string, after: string}} place */
  show({ search, after }) {
    leftQueuesAt({ ...ALL_QUEUES, search, after });
    this.#search.show(search);
    void this.poll.ask({ search, after });
  }

  stop() {
    this.#search.stop();
    this.poll.stop();
  }

  draw() {
    const { header, queues, next } = this.#answer;
    const { search, after } = this.poll.answered;
    return [
      h('h1.unseen', 'Task queues'),
      card(
        'queues',
        'Queues',
        [oldRows(this.poll), this.#search.draw()],
        queues.length > 0 ? table(queues) : none(underPrefixes(header), search, after),
        cursorPager('queues', { ...ALL_QUEUES, search }, after, next),
      ),
    ];
  }
}

/** @type {(scope: unknown, search: string, after: string) => Element} */
function none(scope, search, after) {
  if (after) return h('p.none', 'There are no more.');
  if (search) {
    return h('p.empty', h('span', 'No queue', scope, ' starts with “', named(search), '”.'));
  }
  return h(
    'div.empty',
    h('h3', 'No queue', scope, ' has tasks'),
    h('p', 'A queue appears here with its first task, and stays until its last is purged.'),
  );
}

/** @param {Counts[]} queues */
const table = (queues) =>
  h(
    'table.queue-table',
    h(
      'thead',
      h(
        'tr',
        column('queue', 'Queue'),
        STATES.map(({ title }) => column('count', title)),
        column('count', 'Idle workers'),
      ),
    ),
    h('tbody', { 'data-steady': true }, queues.map(row)),
  );

/** @param {Counts} queue */
const row = (queue) =>
  h(
    'tr',
    { 'data-key': queue.name },
    h(
      'th.queue',
      { scope: 'row' },
      h('a', { href: link({ queue: queue.name }) }, named(queue.name)),
      unservedBadge(queue),
    ),
    STATES.map(({ state, title }) => cell(state, title, count(queue[state]))),
    cell('workers', 'Idle workers', waiterCount(queue.waiters)),
  );

/**
 * A phone shows no table header, so each cell carries its own title.
 * @type {(name: string, title: string, figure: string) => Element}
 */
const cell = (name, title, figure) =>
  h(`td.count.${name}${figure === '0' ? '.zero' : ''}`, { 'data-title': title }, figure);
