// What surrounds every view: who is looking at what, and whether the picture is current.

import { h, named, render } from './dom.js';
import { moment } from './format.js';
import { sentence } from './widgets.js';

const part = (id) => document.getElementById(id);

export function drawFrame({ header, poll, stalled, subject, signOut, locked, menu, tabs }) {
  const status = locked ? { label: 'Key needed', tone: 'idle' } : statusOf(poll, stalled);
  const title = [subject, header?.namespace, 'Fencelog'].filter(Boolean).join(' · ');
  if (document.title !== title) document.title = title;
  part('view').classList.toggle('stale', Boolean(status.banner && (poll.failure || poll.slow)));
  render(part('namespaces'), menu);
  render(part('tabs'), tabs);
  render(part('identity'), header && identity(header, signOut));
  render(part('connection'), h(`span.connection.${status.tone}`, status.label));
  render(part('banner'), status.banner && h(`p.banner.${status.tone}`, status.banner));
}

function statusOf({ data, failure, slow, answeredAt }, stalled) {
  const asOf = `This is how things stood at ${moment(answeredAt)}.`;
  if (failure) {
    const label = { 0: 'Disconnected', 429: 'Busy', 503: 'Not ready' }[failure.status] ?? 'Refused';
    const banner = data && [
      h('strong', `${label}. `),
      `${sentence(failure.message)} ${asOf} Trying again…`,
    ];
    return { label, tone: [429, 503].includes(failure.status) ? 'warn' : 'bad', banner };
  }
  if (!data) return { label: 'Connecting', tone: 'idle' };
  if (slow) {
    const banner = [h('strong', 'The server is slow to answer. '), asOf];
    return { label: 'Slow', tone: 'warn', banner };
  }
  if (!stalled) return { label: 'Live', tone: 'good' };
  const banner = [
    h('strong', 'The log stands still. '),
    'No coordinator is deciding, or this one is cut off from Kafka. ',
    h('code', 'fencelog doctor'),
    ' tells which.',
  ];
  return { label: 'Stalled', tone: 'warn', banner };
}

function identity({ namespace, active, authenticated, principal }, signOut) {
  return [
    h('span.namespace', h('span.quiet', 'namespace '), named(namespace)),
    !active && h('span.chip', { title: 'This instance keeps a copy of the state' }, 'standby'),
    authenticated &&
      h(
        'span.caller',
        h('span.quiet', { title: 'The key’s principal' }, named(principal)),
        h('button.small', { onclick: signOut }, 'Forget key'),
      ),
  ];
}
