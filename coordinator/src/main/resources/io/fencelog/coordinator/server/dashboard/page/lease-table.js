// One page of live leases.

import { h, named } from './dom.js';
import { term } from './format.js';
import { link } from './place.js';
import { badge, revokeButton, timeLeft, toneOf } from './widgets.js';

/** The server stops counting here. */
const MANY_WAITERS = 100;

export function leaseTable({ header, leases }, logTime, refresh) {
  const column = (name, title) => h(`th.${name}`, { scope: 'col' }, title);
  return h(
    'table.lease-table',
    h(
      'thead',
      h(
        'tr',
        column('resource', 'Resource'),
        column('holder', 'Holder'),
        column('token', 'Token'),
        column('state', 'State'),
        column('left', 'Time left'),
        column('waiters', 'Waiters'),
        header.admin && column('action', h('span.unseen', 'Action')),
      ),
    ),
    h(
      'tbody',
      leases.map((lease) => row(lease, logTime, header.admin && refresh)),
    ),
  );
}

function row(lease, logTime, revoked) {
  const { resource, holder, principal, token, waiters } = lease;
  return h(
    `tr.${toneOf(lease)}`,
    { 'data-key': resource },
    h(
      'th.resource',
      { scope: 'row' },
      h('a', { href: link({ resource }), title: resource }, named(resource)),
    ),
    h('td.holder', { title: principal ? `${holder}, as ${principal}` : holder }, named(holder)),
    h('td.token', h('code', token)),
    h('td.state', badge(lease)),
    h('td.left', { title: `TTL ${term(lease.ttlMs)}` }, timeLeft(lease, logTime)),
    h(waiters ? 'td.waiters' : 'td.waiters.nobody', waiters < MANY_WAITERS ? waiters : '99+'),
    revoked && h('td.action', revokeButton(lease, revoked)),
  );
}
