// @ts-check
// The view of one holder: all that it holds, and what it has lost.

import { h, named } from './dom.js';
import { count } from './format.js';
import { Incidents } from './incidents.js';
import { leaseTable } from './lease-table.js';
import { here, slide } from './place.js';
import { Poll } from './poll.js';
import { backLink, card, fact, lastPage, oldRows, pager, underPrefixes } from './widgets.js';

export class HolderView {
  poll;

  #holder;
  #clock;
  #incidents;
  #place = here();

  /**
   * @param {string} holder
   * @param {import('./clock.js').Clock} clock
   * @param {() => void} changed
   */
  constructor(holder, clock, changed) {
    this.#holder = holder;
    this.#clock = clock;
    this.#incidents = new Incidents(changed);
    this.poll = new Poll('leases', () => {
      const { data, failure } = this.poll;
      const last = failure ? Infinity : lastPage(data.matches, data.pageSize);
      if (this.#place.page > last) slide({ ...this.#place, page: last });
      changed();
    });
  }

  get anythingLive() {
    return this.poll.data.live > 0;
  }

  /** @param {ReturnType<typeof here>} place */
  show(place) {
    this.#place = { ...place, search: '' };
    void this.poll.ask({ holder: this.#holder, page: place.page });
    this.#incidents.show(this.#place);
  }

  stop() {
    this.poll.stop();
    this.#incidents.stop();
  }

  draw() {
    const { data, answered } = this.poll;
    const { header, matches, matchesAtRisk, pageSize } = data;
    const refresh = () => this.poll.ask();
    return [
      backLink(),
      h('div.title', h('h1', named(this.#holder)), h('span.chip', 'holder')),
      h(
        'dl.card.facts',
        fact('Live leases', count(matches), underPrefixes(header) || 'in this namespace'),
        fact('At risk', count(matchesAtRisk), 'or in grace'),
      ),
      card(
        'leases',
        'Leases',
        oldRows(this.poll),
        matches
          ? leaseTable(data, this.#clock.logTime, refresh, { ofOneHolder: true })
          : h('p.none', 'It has no live lease', underPrefixes(header), '.'),
        pager('leases', { page: answered.page, pageSize, total: matches }, this.#place, 'page'),
      ),
      this.#incidents.draw(this.#place, header),
    ];
  }
}
