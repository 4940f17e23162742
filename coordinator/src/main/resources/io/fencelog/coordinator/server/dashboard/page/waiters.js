// @ts-check
// One page of a resource's waiters, each with what is in its way.

import { h, named } from './dom.js';
import { count, duration } from './format.js';
import {
  card,
  chips,
  column,
  holderLink,
  isInScope,
  kindOf,
  pager,
  resourceLink,
} from './widgets.js';

/**
 * @typedef {{name: string, shared: boolean, subtree: boolean}} Claim
 * @typedef {'LEASE' | 'WAITER' | 'COOL_DOWN' | 'PURGE' | 'QUARANTINE'} Kind
 * @typedef {{kind: Kind, claim: Claim, holder?: string}} Blocker
 * @typedef {object} Waiter
 * @property {string} id
 * @property {string} holder
 * @property {string} principal
 * @property {boolean} shared
 * @property {boolean} subtree
 * @property {string[]} with
 * @property {number} others
 * @property {number} waitUntil
 * @property {Blocker} [blocker]
 * @typedef {{rows: Waiter[], page: number, pageSize: number, total: number}} Waiters
 * @typedef {{prefixes: string[]}} Header
 */

/**
 * @param {{header: Header, waiters: Waiters}} data
 * @param {{resource: string}} place
 * @param {number} logTime
 * @param {unknown} aside
 */
export function waiterTable({ header, waiters }, place, logTime, aside) {
  const { rows, page, pageSize } = waiters;
  /** @type {(waiter: Waiter, index: number) => Element} */
  const row = (waiter, index) =>
    h(
      'tr',
      { 'data-key': waiter.id },
      h('td.place.quiet', count((page - 1) * pageSize + index + 1)),
      h('th.holder', { scope: 'row' }, holderLink(waiter.holder, waiter.principal)),
      h('td.wants', wants(waiter)),
      h('td.blocker', inTheWay(waiter.blocker, place.resource, header)),
      h('td.patience', duration(waiter.waitUntil - logTime)),
    );
  return card(
    'waiting',
    'Waiters',
    aside,
    h(
      'table',
      h(
        'thead',
        h(
          'tr',
          column('place', '#'),
          column('holder', 'Holder'),
          column('wants', 'Wants'),
          column('blocker', 'In its way'),
          column('patience', 'Gives up in'),
        ),
      ),
      h('tbody', { 'data-steady': true }, rows.map(row)),
    ),
    pager('waiters', waiters, place, 'waiterPage'),
  );
}

/** @param {Waiter} waiter */
function wants(waiter) {
  const unnamed = waiter.others - waiter.with.length;
  return [
    !waiter.shared && h('span.chip', 'exclusive'),
    chips(waiter),
    waiter.with.map((name, index) => [index ? ', ' : 'with ', resourceLink(name)]),
    unnamed > 0 && ` and ${count(unnamed)} more`,
  ];
}

/**
 * @param {Blocker | undefined} blocker
 * @param {string} resource
 * @param {Header} header
 */
function inTheWay(blocker, resource, header) {
  if (!blocker) {
    const seesAll = header.prefixes.includes('');
    return h('span.quiet', seesAll ? 'nothing: its turn has come' : 'unknown to this key');
  }
  const { kind, claim, holder = '' } = blocker;
  const name = isInScope(header, claim.name) ? resourceLink(claim.name) : named(claim.name);
  /** @type {(word: string) => unknown} */
  const where = (word) => claim.name !== resource && [` ${word} `, name];
  /** @type {(noun: string) => string} */
  const qualified = (noun) => [...kindOf(claim), noun].join(' ');
  return {
    LEASE: [holderLink(holder), `’s ${qualified('lease')}`, where('on')],
    WAITER: [holderLink(holder), `’s earlier ${qualified('wait')}`, where('for')],
    COOL_DOWN: [`a ${qualified('cool-down')}`, where('of')],
    PURGE: ['a purge', where('of')],
    QUARANTINE: 'the quarantine after a restore',
  }[kind];
}
