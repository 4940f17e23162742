// @ts-check
// The choice among the namespaces that the server has and the key may read.

import { hasKey } from './api.js';
import { h } from './dom.js';
import { Poll } from './poll.js';
import { sentence } from './widgets.js';

/** @typedef {{name: string, first: boolean, failed: boolean}} Namespace */

const EVERY_MS = 5_000;

/** The name in this page's address. Without one, the page is the first namespace's. */
const inAddress = /\/ns\/([^/]+)\/$/.exec(location.pathname)?.[1];

/** @param {Namespace} namespace */
const isCurrent = ({ name, first }) => (inAddress ? name === inAddress : first);

/**
 * The link is relative, so that it also works behind a proxy that adds a path of its own.
 * @param {string} selector
 * @param {Namespace} namespace
 */
function linkTo(selector, namespace) {
  const { name, failed } = namespace;
  return h(
    selector,
    { href: `${inAddress ? '..' : 'ns'}/${name}/`, 'aria-current': isCurrent(namespace) && 'true' },
    h('span', name),
    failed && h('span.badge.bad', 'Failed'),
  );
}

export class Namespaces {
  /** @param {() => void} changed */
  constructor(changed) {
    this.poll = new Poll('namespaces', changed, EVERY_MS);
  }

  /** @returns {Namespace[]} */
  get #readable() {
    return this.poll.data ?? [];
  }

  /** The refusal of a missing or unfit key. A namespace that is not running would not send one. */
  get refusal() {
    const { failure } = this.poll;
    return failure && [401, 403].includes(failure.status) ? failure : null;
  }

  /** Whether a key that this namespace refuses is for another one, or may still prove to be. */
  get keyMayFitAnother() {
    const { data, failure } = this.poll;
    return !failure && (!data || (this.#readable.length > 0 && !this.#readable.some(isCurrent)));
  }

  /** The menu in the frame, if there is anything to choose. */
  menu() {
    const current = this.#readable.find(isCurrent);
    if (!current || this.#readable.length < 2) return null;
    return [
      h(
        'button.small',
        { popovertarget: 'namespace-menu', 'aria-label': `Namespace ${current.name}` },
        h('span.quiet', 'namespace '),
        current.name,
      ),
      h(
        'nav.card',
        { id: 'namespace-menu', popover: true, 'aria-label': 'Namespaces' },
        this.#readable.map((each) => linkTo('a', each)),
      ),
    ];
  }

  /**
   * What stands in for a view if this namespace has failed or is not the key's, and otherwise null.
   * @param {Error | null} failure why the view has no data
   * @param {() => void} signOut
   */
  detour(failure, signOut) {
    const current = this.#readable.find(isCurrent);
    const others = this.#readable.filter((each) => each !== current);
    if (!failure || !this.poll.data || (current && !current.failed)) return null;
    return h(
      'section.card.empty.detour',
      { 'data-key': 'detour' },
      h('h1', current ? 'This namespace has failed' : 'This key is for another namespace'),
      h('p', sentence(failure.message), current && ' Trying again…'),
      others.length > 0 &&
        h(
          'nav',
          { 'aria-label': 'Other namespaces' },
          h('span.quiet', 'Open instead:'),
          others.map((each) => linkTo('a.button', each)),
        ),
      hasKey() && h('button.small', { onclick: signOut }, 'Use another key'),
    );
  }
}
