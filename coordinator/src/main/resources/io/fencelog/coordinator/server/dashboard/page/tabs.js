// @ts-check
// The links between the leases and the queues.

import { h } from './dom.js';
import { overviewLink, queuesLink } from './place.js';

/** @param {string | undefined} field the field of the address that chose the view */
export function tabs(field) {
  const atQueues = field === 'list' || field === 'queue';
  return [
    h('a', { href: overviewLink(), 'aria-current': !atQueues && 'true' }, 'Leases'),
    h('a', { href: queuesLink(), 'aria-current': atQueues && 'true' }, 'Queues'),
  ];
}
