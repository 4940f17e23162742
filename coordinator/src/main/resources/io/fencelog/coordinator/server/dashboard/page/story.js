// Events and writes, in words.

import { h, named } from './dom.js';
import { duration, moment } from './format.js';
import { link } from './place.js';

const EXPIRIES = {
  MAX_HOLD: 'reached its maximum hold',
  UNCONFIRMED: 'never took up its grant',
  RESTORED: 'lost its lease in a restore',
};

export const isRefusedWrite = ({ kind, details }) =>
  kind === 'REFUSED' && ['WRITE', 'DELETE'].includes(details.command);

/** A mark's tone, and what its holder did or suffered. */
export function tell(mark) {
  const { kind, key, version, details = {} } = mark;
  const entry = key ? h('code', named(key)) : 'the default entry';
  const by = [
    Boolean(details.actor) && [' by ', named(details.actor)],
    Boolean(details.reason) && [': “', named(details.reason), '”'],
  ];
  switch (kind) {
    case 'GRANTED':
      return ['held', 'was granted the lease'];
    case 'AT_RISK':
      return ['risk', `was at risk, with ${duration(details.remainingMs)} left`];
    case 'RECOVERED':
      return ['held', 'renewed in time'];
    case 'RELEASED':
      return ['free', 'released the lease'];
    case 'EXPIRED':
      return ['lost', EXPIRIES[details.cause] ?? 'let its lease expire'];
    case 'REVOKED':
      return ['lost', ['had its lease revoked', by]];
    case 'TRANSFERRED':
      return ['lost', ['had its lease transferred', by]];
    case 'WRITTEN':
      return ['write', ['wrote ', entry, h('span.quiet', ` v${version}`)]];
    case 'DELETED':
      return ['write', ['deleted ', entry]];
    default: {
      const command = details.command?.toLowerCase() ?? 'request';
      const what = isRefusedWrite(mark) ? [`a ${command} of `, entry] : `its ${command}`;
      return ['refused', ['was refused ', what, ' ', h('code.code', details.code)]];
    }
  }
}

/** A refusal may name only a token, whose holder another mark knows. */
export function holders(marks) {
  const owners = marks.filter((mark) => mark.kind !== 'REFUSED');
  const known = new Map(owners.map((mark) => [`${mark.token} ${mark.resource}`, mark.holder]));
  return (mark) => mark.holder ?? known.get(`${mark.token} ${mark.resource}`);
}

/** A list of marks, the latest first. */
export function story(marks, { withResource = false, holderOf = holders(marks) }) {
  return h(
    'ol.story',
    marks.toReversed().map((mark) => {
      const [tone, words] = tell(mark);
      const { resource, token, position, index, at } = mark;
      const holder = holderOf(mark);
      return h(
        `li.${tone}`,
        { 'data-key': `${position}:${index}` },
        h('time.quiet', { title: `Position ${position}` }, moment(at)),
        h('span.symbol'),
        h(
          'span.words',
          withResource && [h('a', { href: link({ resource }) }, named(resource)), ' '],
          holder ? h('b', named(holder)) : 'A caller',
          ' ',
          words,
        ),
        h('code.quiet.token', token !== undefined && `token ${token}`),
      );
    }),
  );
}
