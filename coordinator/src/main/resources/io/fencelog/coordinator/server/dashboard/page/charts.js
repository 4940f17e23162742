// The small charts of the last few minutes, drawn from the coordinator's running totals.

import { h } from './dom.js';
import { count, percent, rate } from './format.js';

const HEIGHT = 40;
/** The figure beside a chart is taken over this many of its last steps. */
const RECENT = 5;

export function charts(totals, active) {
  if (!totals?.samples.length || !active) {
    const why = active ? 'Loading…' : 'Only the active coordinator counts this.';
    return ['Throughput', 'Renewal health'].map((title) => tile(title, '–', '', why));
  }
  const { samples, capacity } = totals;
  const gain = (field, from, to = samples.at(-1)) => to[field] - from[field];
  const commands = (from, to) =>
    (gain('commands', from, to) * 1000) / (gain('atMs', from, to) || 1);
  const ttlLeft = (from, to) => gain('ttlLeftSum', from, to) / gain('renewals', from, to);
  const series = (measure) => samples.slice(1).map((to, i) => measure(samples[i], to));
  const lately = samples.at(-1 - RECENT) ?? samples[0];

  const rates = series(commands);
  const peak = Math.max(0, ...rates);
  const late = gain('lateRenewals', samples[0]);
  const renewals = gain('renewals', samples[0]);
  const left = [ttlLeft(lately), ttlLeft(samples[0])].find(Number.isFinite);
  const lateSteps = series((from, to) => gain('lateRenewals', from, to) > 0);
  return [
    tile(
      'Throughput',
      rate(commands(lately)),
      'commands/s',
      `peak ${rate(peak)} in the last 2 min`,
      plot(
        rates.map((each) => each / (peak || 1)),
        capacity,
      ),
    ),
    tile(
      'Renewal health',
      left === undefined ? '–' : percent(left),
      left === undefined ? '' : 'of TTL left',
      renewals ? `${count(late)} late in the last 2 min` : 'none in the last 2 min',
      plot(series(ttlLeft), capacity, lateSteps),
    ),
  ];
}

const tile = (title, number, unit, note, picture) =>
  h(
    'section.card.tile.chart',
    h('h2', title),
    h('p.number', number, h('small', unit)),
    h('p.note', note),
    picture,
  );

/** A line through shares of the height, the latest at the right edge. It skips what is not known. */
function plot(shares, capacity, flagged = []) {
  const width = capacity - 2;
  const x = (i) => width - (shares.length - 1 - i);
  const points = shares
    .map((share, i) => [x(i), (HEIGHT - 1 - share * (HEIGHT - 2)).toFixed(1)])
    .filter((point, i) => Number.isFinite(shares[i]));
  const line = points.length ? `M${points.join('L')}` : '';
  const flags = flagged.map((is, i) => (is ? `M${x(i)},${HEIGHT}v-7` : '')).join('');
  return h(
    'svg',
    { viewBox: `0 0 ${width} ${HEIGHT}`, preserveAspectRatio: 'none', 'aria-hidden': 'true' },
    h('path.axis', { d: `M0,${HEIGHT}H${width}` }),
    h('path.area', { d: line && `${line}V${HEIGHT}H${points[0][0]}Z` }),
    h('path.line', { d: line }),
    h('path.flags', { d: flags }),
  );
}
