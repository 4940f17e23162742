// Draws a resource's history, with a lane for each holder.

import { h, named } from './dom.js';
import { day, moment, plural, timeOfDay } from './format.js';
import { idOf, isRefusedWrite, subjectOf, tell } from './story.js';
import { takeovers } from './tenures.js';

const MAX_LANES = 12;
const MAX_TICKS = 7;
const TICK_SECONDS = [
  5, 10, 15, 30, 60, 120, 300, 600, 900, 1800, 3600, 10800, 21600, 43200, 86400,
];
/** The lane of refused writes whose sender is not known to be the holder of their token. */
const OTHERS = Symbol('other senders');

const LEGEND = [
  ['held', 'Held'],
  ['risk', 'At risk'],
  ['grace', 'In grace'],
  ['takeover', 'Takeover'],
  ['write', 'Write'],
  ['refused', 'Refused write'],
];

/** `since` is the time before which nothing is known. */
export function timeline({ tenures, items, from, to, since }) {
  const place = (at) => Math.min(1, Math.max(0, (at - from) / (to - from)));
  const at = (time) => ({ at: place(time).toFixed(4) });
  const between = (start, end) => ({
    ...at(start),
    length: (place(end) - place(start)).toFixed(4),
  });
  const shown = tenures.filter((tenure) => tenure.to >= from && tenure.from <= to);
  const writes = items.filter(
    (item) => (item.version || isRefusedWrite(item)) && item.at >= from && item.at <= to,
  );
  const laneOf = (item) => item.holder ?? OTHERS;

  const turns = [
    ...shown.map((tenure) => [tenure.from, tenure.holder]),
    ...writes.map((item) => [item.at, laneOf(item)]),
  ]
    .sort(([a], [b]) => a - b)
    .map(([, holder]) => holder);
  const latest = new Set([...new Set(turns.toReversed())].slice(0, MAX_LANES));
  const everyone = [...new Set(turns)];
  const lanes = everyone.filter((holder) => latest.has(holder));

  const lane = (holder) =>
    h(
      'div.lane',
      { 'data-key': holder === OTHERS ? '' : holder },
      holder === OTHERS ? h('div.label.quiet', 'other senders') : h('div.label', named(holder)),
      h(
        'div.track',
        shown.filter((tenure) => tenure.holder === holder).map((each) => bar(each, between)),
        writes.filter((item) => laneOf(item) === holder).map((item) => dot(item, at)),
      ),
    );
  const arrow = ({ loser, winner }) => {
    const [start, end] = [loser, winner].map((tenure) => lanes.indexOf(tenure.holder));
    if (start < 0 || end < 0 || start === end) return null;
    const vars = {
      ...between(loser.to, winner.from),
      row: Math.min(start, end) + 1,
      span: Math.abs(end - start),
    };
    return h(`span.takeover.${end > start ? 'down' : 'up'}`, { 'data-key': winner.token, vars });
  };
  const ticks = ticksBetween(from, to);
  const tick = ([time, label, minor]) =>
    h(minor ? 'span.minor' : 'span', { 'data-key': time, vars: at(time) }, label);
  return [
    h(
      'div.plot',
      { role: 'img', 'aria-label': 'Who held the lease when. The history below says it in words.' },
      h(
        'div.layer',
        since > from && h('span.unknown', { vars: between(from, since) }, h('span', 'not seen')),
        ticks.map(([time]) => h('span.rule', { 'data-key': time, vars: at(time) })),
      ),
      h(
        'div.lanes',
        lanes.length ? lanes.map(lane) : h('p.none', 'Nobody is known to have held it then.'),
        takeovers(shown).map(arrow),
      ),
      h('div.ticks', ticks.filter(([time]) => place(time) < 0.97).map(tick)),
    ),
    h(
      'ul.legend',
      LEGEND.map(([tone, label]) => h(`li.${tone}`, h('span.symbol'), label)),
      everyone.length > lanes.length &&
        h('li', `${plural(everyone.length - lanes.length, 'earlier holder')} left out`),
    ),
  ];
}

function bar({ token, holder, from, to, grant, ending, warnings }, between) {
  const start = grant ? moment(from) : `${moment(from)} or earlier`;
  const end = ending ? `${moment(to)}, ${ending.kind.toLowerCase()}` : 'now';
  const phase = (tone, begin, stop) =>
    stop > begin && h(`span.phase.${tone}`, { 'data-key': tone, vars: between(begin, stop) });
  return [
    h(
      'span.tenure',
      {
        'data-key': token,
        vars: between(from, to),
        title: `${holder}, token ${token}: ${start} to ${end}`,
      },
      h('code', `token ${token}`),
    ),
    warnings.map((warning) => [
      phase('risk', warning.from, Math.min(warning.deadline, warning.to)),
      phase('grace', warning.deadline, warning.to),
    ]),
  ];
}

function dot(item, at) {
  const [tone, words] = tell(item);
  const told = h('span', subjectOf(item), ' ', words).textContent;
  const title = `${moment(item.at)}, token ${item.token}: ${told}`;
  const attributes = { 'data-key': idOf(item), vars: at(item.at), title };
  return h(`span.mark.${tone}`, attributes, h('span.symbol'));
}

/** Round local times, each with its label and whether a narrow screen can do without it. */
function ticksBetween(from, to) {
  const least = (to - from) / MAX_TICKS / 1000;
  const seconds = TICK_SECONDS.find((each) => each >= least) ?? Math.ceil(least / 86400) * 86400;
  const stepMs = seconds * 1000;
  const zoneMs = new Date(to).getTimezoneOffset() * 60_000;
  const label = (time) =>
    seconds >= 86400 ? day(time) : timeOfDay(time).slice(0, seconds < 60 ? 8 : 5);
  const ticks = [];
  for (
    let time = Math.ceil((from - zoneMs) / stepMs) * stepMs + zoneMs;
    time < to;
    time += stepMs
  ) {
    ticks.push([time, label(time), Math.round(time / stepMs) % 2 === 1]);
  }
  return ticks;
}
