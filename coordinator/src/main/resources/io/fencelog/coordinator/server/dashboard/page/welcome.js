// @ts-check
// What the overview shows in place of the leases when there are none.

import { h } from './dom.js';
import { underPrefixes } from './widgets.js';

/** @param {string} text */
const shellQuoted = (text) => `'${text.replaceAll("'", "'\\''")}'`;

/** @param {{prefixes: string[], authenticated: boolean}} header */
export function welcome(header) {
  const { prefixes, authenticated } = header;
  const scope = underPrefixes(header);
  const url = new URL('v1/acquire', location.href).href;
  const body = JSON.stringify({ resource: `${prefixes[0]}hello`, ttlMs: 20_000 });
  const key = authenticated ? ' -H "Authorization: Bearer $FENCELOG_KEY"' : '';
  return h(
    'div.empty',
    { 'data-key': 'welcome' },
    h('h3', scope ? ['No lease', scope] : 'Nobody holds a lease'),
    scope && h('p', 'This key cannot see the leases on other resources.'),
    h('p', 'Take one, and it appears here. Leave it unrenewed, and watch its time run out.'),
    h('pre.shell', `curl ${shellQuoted(url)}${key} -d ${shellQuoted(body)}`),
    h(
      'p.quiet',
      authenticated
        ? ['It needs ', h('code', 'FENCELOG_KEY'), ' set to a key with the verb lease.']
        : ['Or, in a checkout, watch agents at work: ', h('code', './fencelog demo --swarm')],
    ),
  );
}
