// One page of live leases.

import { h, named } from './dom.js';
import { term } from './format.js';
import {
  badge,
  chips,
  column,
  holderLink,
  isInScope,
  mayRevoke,
  resourceLink,
  revokeButton,
  timeLeft,
  toneOf,
  waiterCount,
} from './widgets.js';

export function leaseTable({ header, leases }, logTime, refresh, { ofOneHolder = false } = {}) {
  return h(
    'table.lease-table',
    h(
      'thead',
      h(
        'tr',
        column('resource', 'Resource'),
        column('holder', ofOneHolder ? 'Principal' : 'Holder'),
        column('token', 'Token'),
        column('state', 'State'),
        column('left', 'Time left'),
        column('waiters', 'Waiters'),
        header.admin && column('action', h('span.unseen', 'Action')),
      ),
    ),
    h(
      'tbody',
      { 'data-steady': true },
      leases.map((lease) => row(lease, header, logTime, refresh, ofOneHolder)),
    ),
  );
}

function row(lease, header, logTime, revoked, ofOneHolder) {
  const { resource, holder, principal, token, waiters } = lease;
  return h(
    `tr.${toneOf(lease)}`,
    { 'data-key': lease.shared ? `${resource}\t${token}` : resource },
    h(
      'th.resource',
      { scope: 'row' },
      chips(lease),
      isInScope(header, resource) ? resourceLink(resource) : named(resource),
    ),
    h('td.holder', ofOneHolder ? named(principal || '–') : holderLink(holder, principal)),
    h('td.token', h('code', token)),
    h('td.state', badge(lease)),
    h('td.left', { title: `TTL ${term(lease.ttlMs)}` }, timeLeft(lease, logTime)),
    h(waiters ? 'td.waiters' : 'td.waiters.nobody', waiterCount(waiters)),
    header.admin && h('td.action', mayRevoke(header, lease) && revokeButton(lease, revoked)),
  );
}
