// @ts-check
// What the list of queues and the view of one queue have in common.

import { h } from './dom.js';
import { link } from './place.js';
import { step } from './widgets.js';

/** @typedef {'ready' | 'delayed' | 'running' | 'finished' | 'failed'} TaskState */
/** @typedef {Record<TaskState, number> & {name: string, waiters: number}} Counts */

/** @type {{state: TaskState, title: string, note: string}[]} */
export const STATES = [
  { state: 'ready', title: 'Ready', note: 'waiting for a worker' },
  { state: 'delayed', title: 'Delayed', note: 'or cooling down' },
  { state: 'running', title: 'Running', note: 'held by a worker' },
  { state: 'finished', title: 'Finished', note: 'and not yet purged' },
  { state: 'failed', title: 'Failed', note: 'out of attempts' },
];

/**
 * Warns of ready tasks that nobody works on or asks for.
 * @param {Counts} queue
 */
export const unservedBadge = ({ ready, running, waiters }) =>
  ready > 0 && running + waiters === 0 && h('span.badge.warn', 'No workers');

/**
 * The links of a list that is paged by a cursor, unless it fits on one page.
 * @param {string} what
 * @param {Record<string, string>} place the address of the first page
 * @param {string} after the cursor of the page that is shown
 * @param {string | undefined} next
 */
export const cursorPager = (what, place, after, next) =>
  Boolean(after || next) &&
  h(
    'nav.pager',
    { 'aria-label': `Pages of ${what}`, onclick: () => scrollTo(0, 0) },
    step('First', after !== '' && link(place)),
    step('Next', next !== undefined && link({ ...place, after: next })),
  );
