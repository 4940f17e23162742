// One page of a resource's entries.

import { h, named, visible } from './dom.js';
import { size } from './format.js';
import { link } from './place.js';
import { card, column, step } from './widgets.js';

/** A longer value is folded. */
const SHORT = 120;

export function entries({ entries: rows, nextKey }, place, aside) {
  const from = (fromKey) => link({ ...place, fromKey });
  return card(
    'entries',
    'Entries',
    aside,
    rows.length
      ? h(
          'table',
          h(
            'thead',
            h(
              'tr',
              column('key', 'Key'),
              column('value', 'Value'),
              column('version', 'Version'),
              column('token', 'Token'),
              column('size', 'Size'),
            ),
          ),
          h('tbody', { 'data-steady': true }, rows.map(row)),
        )
      : h('p.none', place.fromKey ? 'No more entries.' : 'Nothing has been written here.'),
    Boolean(nextKey || place.fromKey) &&
      h(
        'nav.pager',
        { 'aria-label': 'Pages of entries' },
        step('First', place.fromKey !== '' && from('')),
        step('Next', nextKey && from(nextKey)),
      ),
  );
}

const row = (entry) =>
  h(
    'tr',
    { 'data-key': entry.key },
    h(
      'th.key',
      { scope: 'row' },
      entry.key ? h('code', named(entry.key)) : h('i.quiet', 'default'),
    ),
    h('td.value', value(entry)),
    h('td.version', entry.version),
    h('td.token', h('code', entry.token)),
    h('td.size', entry.bytes === undefined ? '–' : size(entry.bytes)),
  );

function value({ bytes, text, hex, cut }) {
  if (!bytes) return h('i.quiet', bytes === 0 ? 'empty' : 'deleted');
  const shown = text ?? hex;
  const binary = hex !== undefined && h('span.chip', 'binary');
  const short = shown.length <= SHORT && !shown.includes('\n') && !cut;
  if (short) return h('pre', binary, visible(shown));
  return h(
    'details',
    h('summary', binary, h('code', visible(shown.slice(0, SHORT)))),
    h('pre', visible(shown)),
    cut && h('p.quiet', 'This is only the start. ', h('code', 'fencelog read'), ' prints it all.'),
  );
}
