// @ts-check
// A page of a queue's failed tasks, and the retries that the reader has asked for.

import { command } from './api.js';
import { h, named } from './dom.js';
import { moment, plural } from './format.js';
import { link } from './place.js';
import { column, holderLink } from './widgets.js';

/**
 * @typedef {object} FailedTask
 * @property {string} cursor
 * @property {string} id
 * @property {number} attempts
 * @property {string} [holder]
 * @property {string} [cause]
 * @property {string} [reason]
 * @property {number} [endedAt]
 */

/** @typedef {{label: string, enabled?: boolean, note?: string, tone?: string}} RetryState */

/** @type {Record<string, string>} */
const CAUSES = {
  RELEASED: 'Released',
  EXPIRED: 'The lease expired',
  MAX_HOLD: 'The lease reached its maximum hold',
  REVOKED: 'Revoked',
  RESTORED: 'The lease was ended by a restore',
};

/** @type {RetryState} */
const UNTRIED = { label: 'Retry', enabled: true };
const SENDING = { label: 'Retrying…' };
const RETRIED = { label: 'Retried', note: 'It is back in the queue.', tone: 'unseen' };

/**
 * Tells this failure of a task from a later one.
 * @param {FailedTask} task
 */
const keyOf = ({ cursor, id, endedAt }) => `${cursor} ${endedAt} ${id}`;

/**
 * @param {import('./api.js').Failure} failure
 * @returns {RetryState}
 */
function stateAfter({ passing, code, message }) {
  if (passing) {
    const note = `It may or may not have been retried: ${message}. It is safe to try again.`;
    return { label: 'Try again', enabled: true, note, tone: 'warn' };
  }
  if (code === 'NOT_FOUND') return { label: 'Retry', note: 'It has been purged.', tone: 'idle' };
  if (code === 'INVALID') return { label: 'Retry', note: 'It was already retried.', tone: 'idle' };
  return { ...UNTRIED, note: `Not retried: ${message}.`, tone: 'bad' };
}

export class FailedTasks {
  #queue;
  #changed;

  /**
   * These rows stay although the server no longer lists them. So the focus stays too, a second tap
   * does not hit the next task, and a retry whose answer was lost can be sent again.
   * @type {Map<string, {task: FailedTask, state: RetryState}>}
   */
  #retries = new Map();

  /**
   * @param {string} queue
   * @param {() => void} changed
   */
  constructor(queue, changed) {
    this.#queue = queue;
    this.#changed = changed;
  }

  /**
   * The table, or null if it would have no rows.
   * @param {FailedTask[]} listed
   * @param {boolean} mayRetry
   */
  draw(listed, mayRetry) {
    const tasks = [
      ...listed.filter((task) => !this.#retries.has(keyOf(task))),
      ...[...this.#retries.values()].map(({ task }) => task),
    ].sort((a, b) => (a.cursor < b.cursor ? -1 : 1));
    if (tasks.length === 0) return null;
    return h(
      'table.failed-table',
      h(
        'thead',
        h(
          'tr',
          column('task', 'Task'),
          column('why', 'Reason'),
          column('worker', 'Last worker'),
          column('when', 'Failed'),
          mayRetry && column('action', h('span.unseen', 'Action')),
        ),
      ),
      h(
        'tbody',
        { 'data-steady': true },
        tasks.map((task) => this.#row(task, mayRetry)),
      ),
    );
  }

  /**
   * @param {FailedTask} task
   * @param {boolean} mayRetry
   */
  #row(task, mayRetry) {
    const { id, attempts, holder, cause = '', reason, endedAt } = task;
    const resource = `${this.#queue}/${id}`;
    const state = this.#retries.get(keyOf(task))?.state ?? UNTRIED;
    return h(
      state === RETRIED ? 'tr.retried' : 'tr',
      { 'data-key': keyOf(task) },
      h('th.task', { scope: 'row' }, h('a', { href: link({ resource }) }, named(id))),
      h(
        'td.why',
        h('p.reason', reason ? named(reason) : h('span.quiet', 'No reason was given')),
        h('p.note', `${CAUSES[cause] ?? 'Ended'} · ${plural(attempts, 'attempt')}`),
        h('div', { role: 'status' }, state.note && h(`p.outcome.${state.tone}`, state.note)),
      ),
      h('td.worker', holder && holderLink(holder)),
      h('td.when', endedAt && moment(endedAt)),
      mayRetry &&
        h(
          'td.action',
          h(
            'button.small',
            {
              'aria-label': `${state.label} ${resource}`,
              // A disabled button would lose the focus.
              'aria-disabled': !state.enabled && 'true',
              onclick: state.enabled && (() => this.#retry(task, resource)),
            },
            state.label,
          ),
        ),
    );
  }

  /**
   * @param {FailedTask} task
   * @param {string} resource
   */
  async #retry(task, resource) {
    /** @param {RetryState} state */
    const show = (state) => {
      this.#retries.set(keyOf(task), { task, state });
      this.#changed();
    };
    show(SENDING);
    show(await command('retry', { resource }, keyOf(task)).then(() => RETRIED, stateAfter));
  }
}
