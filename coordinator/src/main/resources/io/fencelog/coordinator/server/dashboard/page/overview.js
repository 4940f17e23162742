// The first view: who holds what.

import { charts } from './charts.js';
import { h, named } from './dom.js';
import { count, moment } from './format.js';
import { leaseTable } from './lease-table.js';
import { go, link, slide } from './place.js';
import { Poll } from './poll.js';
import { story } from './story.js';
import { card, sentence, step } from './widgets.js';

const TYPING_MS = 120;
const TROUBLES = 'Lost leases and refused writes';

export class Overview {
  resource = '';
  poll;

  #clock;
  #troubles;
  #pulse;
  #place;
  #typing = 0;

  constructor(clock, changed) {
    this.#clock = clock;
    this.#troubles = new Poll('troubles', changed);
    this.#pulse = new Poll('pulse', changed, 2000);
    this.poll = new Poll('leases', (poll) => {
      if (!poll.failure) this.#heard(poll.data);
      changed();
    });
  }

  get anythingLive() {
    return this.poll.data.live > 0;
  }

  show(place) {
    const list = document.querySelector('.leases');
    if (place.page !== this.#place?.page && list?.getBoundingClientRect().top < 0)
      list.scrollIntoView();
    this.#place = place;
    const field = document.getElementById('search');
    if (field && !this.#typing && field.value.trim() !== place.search) field.value = place.search;
    this.poll.ask({ search: place.search, page: place.page });
  }

  stop() {
    clearTimeout(this.#typing);
    [this.poll, this.#troubles, this.#pulse].forEach((poll) => poll.stop());
  }

  draw() {
    const { header, live, atRisk } = this.poll.data;
    const scoped = !header.prefixes.includes('');
    return [
      h('h1.unseen', 'Who holds what'),
      h(
        'div.tiles',
        tile('live', 'Live leases', live, scoped ? under(header.prefixes) : 'in this namespace'),
        tile(
          atRisk ? 'risk' : 'calm',
          'At risk',
          atRisk,
          atRisk ? 'close to being lost' : 'none is near its end',
        ),
        charts(this.#pulse.data, header.active),
      ),
      live === 0 && !this.#place.search ? this.#welcome(header) : this.#leases(),
      this.#troubleList(),
    ];
  }

  #heard({ matches, pageSize }) {
    // The rest of the page waits for the leases, and leaves the server to them until then.
    if (!this.#troubles.started) this.#troubles.ask();
    if (!this.#pulse.started) this.#pulse.ask();
    const last = Math.max(1, Math.ceil(matches / pageSize));
    if (this.#place.page > last) slide({ ...this.#place, page: last });
  }

  #leases() {
    const { data } = this.poll;
    const { search } = this.#place;
    const refresh = () => this.poll.ask();
    return card(
      'leases',
      'Leases',
      this.#searchField(),
      data.matches === 0 && search
        ? h(
            'div.empty',
            h('p', 'No live lease matches “', named(search), '”.'),
            h('a.button', { href: link({ resource: search }) }, 'Open a resource of that name'),
          )
        : leaseTable(data, this.#clock.logTime, refresh),
      data.matches > data.pageSize && this.#pager(data),
    );
  }

  #searchField() {
    const oninput = ({ target }) => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => {
        this.#typing = 0;
        slide({ search: target.value.replace(/\p{Cc}/gu, ' ').trim() });
      }, TYPING_MS);
    };
    return h(
      'div.search',
      { role: 'search' },
      h('input', {
        id: 'search',
        type: 'search',
        value: this.#place.search,
        placeholder: 'Resource, holder or token',
        'aria-label': 'Search the leases',
        'aria-keyshortcuts': '/',
        autocomplete: 'off',
        spellcheck: 'false',
        maxlength: 512,
        oninput,
      }),
      h('kbd', { 'aria-hidden': 'true' }, '/'),
    );
  }

  #pager({ matches, pageSize }) {
    const { page } = this.#place;
    const last = Math.min(page * pageSize, matches);
    const to = (other) => link({ ...this.#place, page: other });
    return h(
      'nav.pager',
      { 'aria-label': 'Pages' },
      h('span.quiet', `${count((page - 1) * pageSize + 1)}–${count(last)} of ${count(matches)}`),
      step('Previous', page > 1 && to(page - 1)),
      step('Next', last < matches && to(page + 1)),
    );
  }

  #welcome({ prefixes, authenticated }) {
    const url = `${location.origin}${location.pathname}`.replace(/\/$/, '');
    // A prefix is a user's text, and this is for pasting into a shell.
    const prefix = /^[\w/.:][\w/.:-]*$|^$/.test(prefixes[0]) ? prefixes[0] : 'PREFIX';
    const onsubmit = (event) => {
      event.preventDefault();
      go({ resource: event.target.querySelector('input').value });
    };
    return h(
      'section.card.empty',
      { 'data-key': 'welcome' },
      h('h2', 'Nobody holds a lease'),
      h('p', 'Take one, and it appears here. Leave it unrenewed, and watch its time run out.'),
      h('pre.shell', `fencelog acquire ${prefix}hello --ttl 20s --url ${url}`),
      authenticated &&
        h('p.quiet', 'It needs ', h('code', 'FENCELOG_KEY'), ' set to a key with the verb lease.'),
      h('p.quiet', 'Or watch a crowd of agents at work: ', h('code', 'fencelog demo --swarm')),
      h(
        'form.look-up',
        { onsubmit },
        h('input', { placeholder: 'A resource’s name', 'aria-label': 'Resource', required: true }),
        h('button', 'Show its history'),
      ),
    );
  }

  #troubleList() {
    const { data, failure } = this.#troubles;
    if (!data)
      return failure && card('troubles', TROUBLES, null, h('p.none', sentence(failure.message)));
    const none = data.since ? `None since ${moment(data.since)}.` : 'None so far.';
    return card(
      'troubles',
      TROUBLES,
      null,
      data.marks.length ? story(data.marks, { withResource: true }) : h('p.none', none),
    );
  }
}

const under = (prefixes) => ['under ', prefixes.map((each, i) => [i > 0 && ', ', named(each)])];

const tile = (tone, title, number, note) =>
  h(`section.card.tile.${tone}`, h('h2', title), h('p.number', count(number)), h('p.note', note));
