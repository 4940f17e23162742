// The small parts that several views use.

import { h, named } from './dom.js';
import { count, duration } from './format.js';
import { link, overviewLink } from './place.js';
import { confirmRevoke } from './revoke.js';

const STATES = {
  HELD: ['held', 'Held'],
  AT_RISK: ['risk', 'At risk'],
  GRACE: ['grace', 'In grace'],
  OFFERED: ['offered', 'Offered'],
  FREE: ['free', 'Free'],
  COOL_DOWN: ['offered', 'Cooling down'],
  PURGE: ['offered', 'Being purged'],
  QUARANTINE: ['offered', 'In quarantine'],
};

function stateOf(lease, blocked) {
  if (blocked) return STATES[blocked.kind];
  if (!lease) return STATES.FREE;
  return lease.confirmed ? STATES[lease.state] : STATES.OFFERED;
}

export const toneOf = (lease) => stateOf(lease)[0];

export function badge(lease, blocked) {
  const [tone, label] = stateOf(lease, blocked);
  return h(`span.badge.${tone}`, label);
}

/** The words that set a lease, or one of its events, apart from a plain one. */
export const kindOf = ({ shared, subtree }) =>
  [shared && 'shared', subtree && 'subtree'].filter(Boolean);

export const chips = (lease) => kindOf(lease).map((word) => h('span.chip', word));

export const isInScope = ({ prefixes }, name) => prefixes.some((each) => name.startsWith(each));

/** The words that limit a statement to a key's prefixes, or false if the key sees everything. */
export const underPrefixes = ({ prefixes }) =>
  !prefixes.includes('') && [' under ', prefixes.map((each, i) => [i > 0 && ', ', named(each)])];

/** A key may see a subtree lease above its prefixes, but not revoke it. */
export const mayRevoke = (header, { resource }) => header.admin && isInScope(header, resource);

export const resourceLink = (resource) =>
  h('a.to-resource', { href: link({ resource }) }, named(resource));

/** What the server writes in place of a holder. */
const NOT_HOLDERS = ['(hidden)', '(purge)'];

export const holderLink = (holder, principal = '') =>
  NOT_HOLDERS.includes(holder)
    ? named(holder)
    : h(
        'a.to-holder',
        { href: link({ holder }), title: principal ? `As the principal ${principal}` : null },
        named(holder),
      );

export const backLink = () => h('a.back', { href: overviewLink() }, '← All leases');

export const fact = (name, value, note) =>
  h('div', h('dt', name), h('dd', value), h('dd.note', note));

export const column = (name, title) => h(`th.${name}`, { scope: 'col' }, title);

/** The server stops counting waiters at 100. */
export const waiterCount = (waiters) => (waiters < 100 ? count(waiters) : '99+');

/** A bar of the TTL that is left. In grace, it shows what is left of that. */
export function timeLeft(lease, logTime) {
  const inGrace = lease.state === 'GRACE';
  const whole = inGrace
    ? lease.graceMs
    : lease.confirmed
      ? lease.ttlMs
      : lease.deadline - lease.grantedAt;
  const left = Math.min(whole, Math.max(0, lease.deadline + (inGrace ? whole : 0) - logTime));
  return h(
    `div.time-left.${toneOf(lease)}`,
    h('span.bar', h('span', { vars: { share: whole ? (left / whole).toFixed(3) : 0 } })),
    h('span.figure', duration(left)),
  );
}

export function revokeButton(lease, done) {
  const label = `Revoke ${lease.resource}${lease.shared ? `, token ${lease.token}` : ''}`;
  return h(
    'button.small.revoke',
    { 'aria-label': label, onclick: () => confirmRevoke(lease, done) },
    'Revoke',
  );
}

/** A link that is a button to the eye, and stays in place, with the focus, when it leads nowhere. */
export const step = (label, href) =>
  h('a.button.small', { href, role: 'link', tabindex: 0, 'aria-disabled': !href && 'true' }, label);

export const lastPage = (total, pageSize) => Math.max(1, Math.ceil(total / pageSize));

/** Steps through the pages of a list, by a field of the address. */
export function pager(what, { page, pageSize, total }, place, field) {
  const last = Math.min(page * pageSize, total);
  const to = (other) => link({ ...place, [field]: other });
  // The top of the next page may be above the window.
  const onclick = ({ target, currentTarget: { parentElement: list } }) => {
    if (target.closest('[href]') && list.getBoundingClientRect().top < 0) list.scrollIntoView();
  };
  return (
    total > pageSize &&
    h(
      'nav.pager',
      { 'aria-label': `Pages of ${what}`, onclick },
      h('span.quiet', `${count((page - 1) * pageSize + 1)}–${count(last)} of ${count(total)}`),
      step('Previous', page > 1 && to(page - 1)),
      step('Next', last < total && to(page + 1)),
    )
  );
}

/** Goes in a card's header while its rows are those of an earlier page or search, and dims them. */
export function oldRows({ overdue, answered }) {
  const what = Boolean(answered.search) && [' for “', named(answered.search), '”'];
  return overdue && h('span.old-rows', 'Old rows', what, ': the new ones have not come');
}

export const card = (name, title, aside, ...body) =>
  h(
    `section.card.${name}`,
    { 'data-key': name, 'aria-label': title },
    h('header', h('h2', title), aside),
    body,
  );

export const sentence = (text) => `${text.charAt(0).toUpperCase()}${text.slice(1)}.`;

/** What stands in for a view that has had no answer yet. */
export function notice(failure) {
  if (!failure) return h('p.loading', 'Loading…');
  const { passing } = failure;
  return h(
    'section.card.empty',
    h('h1', passing ? 'Waiting for the server' : 'This cannot be shown'),
    h('p', sentence(failure.message), passing && ' Trying again…'),
    !passing && h('a.button', { href: overviewLink() }, 'All leases'),
  );
}
