// @ts-check
// The list of lost leases and refused writes.

import { h, named } from './dom.js';
import { count, moment } from './format.js';
import { slide } from './place.js';
import { Poll } from './poll.js';
import { interpret, story } from './story.js';
import { card, oldRows, sentence, underPrefixes } from './widgets.js';

/** @typedef {ReturnType<typeof import('./place.js').here>} Place */

const FIRST = 8;
const STEP = 25;

export class Incidents {
  #poll;

  /** @param {() => void} changed */
  constructor(changed) {
    this.#poll = new Poll('incidents', changed);
  }

  get started() {
    return this.#poll.started;
  }

  /** @param {Place} place */
  show({ search, holder, depth }) {
    void this.#poll.ask({ search, holder, limit: FIRST + (depth - 1) * STEP });
  }

  stop() {
    this.#poll.stop();
  }

  /**
   * @param {Place} place
   * @param {{prefixes: string[]}} header
   */
  draw(place, header) {
    const { data, answered, failure, slow, answeredAt } = this.#poll;
    /** @type {(aside: unknown, ...body: unknown[]) => Element} */
    const frame = (aside, ...body) =>
      card('incidents', 'Lost leases and refused writes', aside, ...body);
    if (!data) return failure && frame(null, h('p.none', sentence(failure.message)));
    const { items, matches, since } = data;
    const more = () => slide({ ...place, depth: place.depth + 1 });
    return frame(
      oldRows(this.#poll) ||
        h(
          'span.quiet',
          Boolean(answered.search) && ['matching “', named(answered.search), '” '],
          (failure || slow) && h('span.chip', `as of ${moment(answeredAt)}`),
        ),
      items.length
        ? story(interpret(items), { withResource: true })
        : h(
            'p.none',
            'None',
            underPrefixes(header),
            since ? ` since ${moment(since)}.` : ' so far.',
          ),
      matches > items.length &&
        h(
          'div.pager',
          h('span.quiet', `The latest ${count(items.length)} of ${count(matches)}`),
          h('button.small', { id: 'more-incidents', onclick: more }, 'Show more'),
        ),
    );
  }
}
