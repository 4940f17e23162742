// The view of one resource: its leases, timeline, waiters, entries and history.

import { h, named } from './dom.js';
import { entries } from './entries.js';
import { count, duration, moment, term } from './format.js';
import { leaseTable } from './lease-table.js';
import { slide } from './place.js';
import { Poll } from './poll.js';
import { interpret, story } from './story.js';
import { tenures } from './tenures.js';
import { timeline } from './timeline.js';
import { waiterTable } from './waiters.js';
import {
  backLink,
  badge,
  card,
  chips,
  fact,
  holderLink,
  oldRows,
  pager,
  revokeButton,
  sentence,
  timeLeft,
} from './widgets.js';

const RANGES = { Recent: 0, '1 min': 60_000, '10 min': 600_000, '1 h': 3_600_000, All: Infinity };
const RECENT_TENURES = 5;
const SHORTEST_MS = 20_000;
const STORY_FIRST = 15;
const STORY_STEP = 60;

export class ResourceView {
  poll;

  #resource;
  #clock;
  #history;
  #place;

  constructor(resource, clock, changed) {
    this.#resource = resource;
    this.#clock = clock;
    this.poll = new Poll('resource', changed);
    this.#history = new Poll('history', changed);
  }

  get anythingLive() {
    const { leases, blocked } = this.poll.data;
    return leases.total > 0 || Boolean(blocked);
  }

  get #range() {
    return Object.hasOwn(RANGES, this.#place.range) ? this.#place.range : 'Recent';
  }

  show(place) {
    const { page, waiterPage, fromKey } = place;
    this.#place = place;
    this.poll.ask({ name: this.#resource, page, waiterPage, fromKey });
    this.#history.ask({ name: this.#resource });
  }

  stop() {
    this.poll.stop();
    this.#history.stop();
  }

  draw() {
    const { data, answered } = this.poll;
    const { header, blocked, waiters } = data;
    const { rows: leases, total } = data.leases;
    const { events, writes } = this.#history.data ?? {};
    const inOrder = [...(events?.items ?? []), ...(writes?.items ?? [])].sort(
      (a, b) => a.position - b.position || a.index - b.index,
    );
    const items = interpret(inOrder, leases);
    const { logTime } = this.#clock;
    const refresh = () => this.poll.ask();
    const oldIf = (field) => answered[field] !== this.#place[field] && oldRows(this.poll);
    // One lease on this very name heads the page. Any others that cover it get a table.
    const sole = total === 1 && leases[0].resource === this.#resource && leases[0];
    return [
      backLink(),
      h(
        'div.title',
        h('h1', named(this.#resource)),
        badge(leases.find((each) => each.state === 'HELD') ?? leases[0], blocked),
        sole && [chips(sole), header.admin && revokeButton(sole, refresh)],
      ),
      h(
        'dl.card.facts',
        sole ? leaseFacts(sole, items, this.#clock) : otherFacts(this.#resource, data, logTime),
        fact('Waiters', count(waiters.total), waiters.total ? 'listed below' : 'nobody is in line'),
      ),
      !sole &&
        total > 0 &&
        card(
          'leases',
          'Leases that cover it',
          oldIf('page'),
          leaseTable({ header, leases }, logTime, refresh),
          pager('leases', data.leases, this.#place, 'page'),
        ),
      card('timeline', 'Timeline', this.#ranges(), this.#timeline(leases, data.last, items)),
      waiters.total > 0 && waiterTable(data, this.#place, logTime, oldIf('waiterPage')),
      entries(data, { ...this.#place, fromKey: answered.fromKey }, oldIf('fromKey')),
      items.length > 0 && this.#story(items),
    ];
  }

  #ranges() {
    const choose = (range) => slide({ ...this.#place, range });
    return h(
      'div.segments',
      { role: 'group', 'aria-label': 'Time range' },
      Object.keys(RANGES).map((range) =>
        h(
          'button',
          { 'aria-pressed': `${range === this.#range}`, onclick: () => choose(range) },
          range,
        ),
      ),
    );
  }

  #timeline(leases, last, items) {
    const { data, failure, slow, answeredAt } = this.#history;
    if (!data) return h('p.none', failure ? sentence(failure.message) : 'Reading the history…');
    const { since } = data.events;
    const all = tenures(items, since, { leases, last }, this.#clock);
    const [from, to] = this.#bounds(all, items, leases.length > 0);
    return [
      timeline({ tenures: all, items, from, to, since }),
      h('p.reach', reach(data), (failure || slow) && ` It was last read at ${moment(answeredAt)}.`),
    ];
  }

  /** A range that fits its contents ends with them, if the resource has long been left alone. */
  #bounds(all, items, live) {
    const now = this.#clock.unixTime;
    const length = RANGES[this.#range];
    if (length > 0 && length < Infinity) return [now - length, now];
    const starts = [
      all.at(length ? 0 : -RECENT_TENURES)?.from ?? all[0]?.from,
      length && items[0]?.at,
    ];
    const first = Math.min(now, ...starts.filter(Boolean));
    const last = live ? now : Math.max(first, items.at(-1)?.at ?? now);
    const to = Math.min(now, last + Math.max((last - first) / 4, SHORTEST_MS / 4));
    return [to - Math.max((to - first) * 1.03, SHORTEST_MS), to];
  }

  #story(items) {
    const { depth } = this.#place;
    const length = STORY_FIRST + (depth - 1) * STORY_STEP;
    const more = () => slide({ ...this.#place, depth: depth + 1 });
    return card(
      'history',
      'History',
      null,
      story(items.slice(-length)),
      items.length > length && h('div.pager', h('button.small', { onclick: more }, 'Show earlier')),
    );
  }
}

function leaseFacts(lease, items, clock) {
  const { holder, principal, token, state, ttlMs, graceMs } = lease;
  return [
    fact('Holder', holderLink(holder), principal !== '' && ['as ', named(principal)]),
    fact('Token', h('code', token), `granted ${age(lease, items, clock)} ago`),
    fact(
      state === 'GRACE' ? 'Grace left' : 'Time left',
      timeLeft(lease, clock.logTime),
      `TTL ${term(ttlMs)}, grace ${term(graceMs)}`,
    ),
  ];
}

/** The log's clock skips an outage, so without the grant's event it gives only a lower bound. */
function age({ token, grantedAt }, items, { logTime, unixTime }) {
  const grant = items.find((item) => item.token === token && item.kind.startsWith('GRANTED'));
  return grant ? duration(unixTime - grant.at) : `at least ${duration(logTime - grantedAt)}`;
}

/** For a resource that has several leases, one on a subtree above it, or none. */
function otherFacts(resource, { leases, blocked, last }, logTime) {
  if (leases.total > 0) {
    const how = leases.rows[0].shared ? 'shared, so nobody writes' : 'on a subtree that holds it';
    return fact('Leases', count(leases.total), how);
  }
  const cause = last?.cause.toLowerCase().replace('_', ' ');
  return [
    fact('Holder', 'Nobody', last ? `the last lease ended: ${cause}` : 'no lease is remembered'),
    blocked?.kind === 'QUARANTINE' &&
      fact('Quarantine left', duration(blocked.until - logTime), 'it follows a restore'),
    blocked?.kind === 'COOL_DOWN' &&
      fact(
        'Cool-down left',
        duration(blocked.until - logTime),
        blocked.resource === resource
          ? 'nobody is granted it meanwhile'
          : ['of the subtree ', named(blocked.resource)],
      ),
    fact('Last token', last ? h('code', last.token) : '–', last && 'the next will be higher'),
  ];
}

/** Says how far back the server sees. */
function reach({ events, writes }) {
  if (!events.since && !writes.since) return 'The history goes back to the start of the log.';
  const back = ({ since }) => (since ? moment(since) : 'the start of the log');
  return [
    `Lease events go back to ${back(events)}, and writes to ${back(writes)}. `,
    h('code', 'fencelog history'),
    ' reads further.',
  ];
}
