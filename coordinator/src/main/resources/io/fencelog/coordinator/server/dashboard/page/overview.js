// The first view: who holds what.

import { charts } from './charts.js';
import { h, named } from './dom.js';
import { count } from './format.js';
import { Incidents } from './incidents.js';
import { leaseTable } from './lease-table.js';
import { leftOverviewAt, slide } from './place.js';
import { Poll } from './poll.js';
import { SearchField } from './search-field.js';
import { welcome } from './welcome.js';
import {
  card,
  holderLink,
  isInScope,
  lastPage,
  oldRows,
  pager,
  resourceLink,
  underPrefixes,
} from './widgets.js';

export class Overview {
  poll;

  #clock;
  #incidents;
  #samples;
  #place;
  #search = new SearchField('Search the leases', 'Resource, holder or token');

  constructor(clock, changed) {
    this.#clock = clock;
    this.#incidents = new Incidents(changed);
    this.#samples = new Poll('samples', changed, 2000);
    this.poll = new Poll('leases', (poll) => {
      if (!poll.failure) this.#heard(poll.data);
      changed();
    });
  }

  get anythingLive() {
    return this.poll.data.live > 0;
  }

  show(place) {
    this.#place = place;
    leftOverviewAt(place);
    this.#search.show(place.search);
    this.poll.ask({ search: place.search, page: place.page });
    if (this.#incidents.started) this.#incidents.show(place);
  }

  stop() {
    this.#search.stop();
    [this.poll, this.#incidents, this.#samples].forEach((poll) => poll.stop());
  }

  draw() {
    const { header, live, atRisk } = this.poll.data;
    return [
      h('h1.unseen', 'Who holds what'),
      h(
        'div.tiles',
        tile('live', 'Live leases', live, underPrefixes(header) || 'in this namespace'),
        tile(
          atRisk ? 'risk' : 'calm',
          'At risk',
          atRisk,
          atRisk ? 'close to being lost' : 'none is near its end',
        ),
        charts(this.#samples.data, header.active),
      ),
      this.#leases(),
      this.#incidents.draw(this.#place, header),
    ];
  }

  #heard({ matches, pageSize }) {
    // The rest of the page waits for the leases, and leaves the server to them until then.
    if (!this.#incidents.started) this.#incidents.show(this.#place);
    if (!this.#samples.started) this.#samples.ask();
    const last = lastPage(matches, pageSize);
    if (this.#place.page > last) slide({ ...this.#place, page: last });
  }

  #leases() {
    const { data, answered } = this.poll;
    const { header, live, matches, pageSize } = data;
    const { search, page } = answered;
    let body = leaseTable(data, this.#clock.logTime, () => this.poll.ask());
    if (matches === 0 && search) {
      const scope = underPrefixes(header);
      body = h('p.empty', h('span', 'No live lease', scope, ' matches “', named(search), '”.'));
    } else if (live === 0) {
      body = welcome(header);
    }
    return card(
      'leases',
      'Leases',
      [oldRows(this.poll), this.#search.draw()],
      Boolean(search) && shortcuts(search, data),
      body,
      pager('leases', { page, pageSize, total: matches }, this.#place, 'page'),
    );
  }
}

/** Ways to what the list cannot show: one exact name, and resources that have no lease now. */
function shortcuts(search, { header, unheld }) {
  const others = unheld.filter((name) => name !== search);
  return h(
    'nav.shortcuts',
    { 'aria-label': 'Open by name' },
    isInScope(header, search) &&
      h('span.open-resource', 'Open the resource ', resourceLink(search)),
    h('span.open-holder', 'Open the holder ', holderLink(search)),
    others.length > 0 &&
      h(
        'span.unheld',
        'Without a lease now: ',
        others.map((name, i) => [i > 0 && ', ', resourceLink(name)]),
      ),
  );
}

const tile = (tone, title, number, note) =>
  h(`section.card.tile.${tone}`, h('h2', title), h('p.number', count(number)), h('p.note', note));
