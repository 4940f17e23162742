// Events and writes, in words.

import { h, named } from './dom.js';
import { count, duration, moment, term } from './format.js';
import { holderLink, kindOf, resourceLink } from './widgets.js';

const EXPIRIES = {
  MAX_HOLD: 'reached its maximum hold',
  UNCONFIRMED: 'never took up its grant',
  RESTORED: 'lost its lease in a restore',
};

/** What a caller may do without a lease. These are told of the actor. */
const BY_ACTOR = ['COOL_DOWN_ENDED', 'TASK_SUBMITTED', 'TASK_RETRIED', 'PURGED'];
/** Commands whose token and holder are not the sender's own. */
const ON_OTHERS = ['REVOKE', 'TRANSFER'];

export const isRefusedWrite = ({ refusal }) =>
  ['WRITE', 'DELETE', 'COMMIT'].includes(refusal?.command);

/**
 * Adds to each item what only the others can tell: `holder`, whose deed or fate it is, and for a
 * renewal of a lease at risk, `lateMs`, which is negative if it came before the deadline.
 *
 * A refusal is a holder's only if the sender is that holder: the token's own principal, naming no
 * other. The holder that the command named is kept as `claimed`, and the token's as `owner`.
 */
export function interpret(items, leases = []) {
  const leaseOf = ({ token, resource }) => `${token} ${resource}`;
  const facts = [...items.filter((item) => !item.refusal && item.holder), ...leases];
  const owners = new Map(facts.map((each) => [leaseOf(each), each]));
  const deadlines = new Map();
  return items.map((item) => {
    const { kind, details, refusal, holder, principal } = item;
    if (kind === 'AT_RISK') deadlines.set(leaseOf(item), details.logTime + details.remainingMs);
    if (kind === 'RECOVERED' && deadlines.has(leaseOf(item))) {
      return { ...item, lateMs: details.logTime - deadlines.get(leaseOf(item)) };
    }
    if (!refusal) return item;
    const owner = refusal.owner ?? owners.get(leaseOf(item));
    const own =
      !ON_OTHERS.includes(refusal.command) &&
      owner?.principal === principal &&
      (holder ?? owner.holder) === owner.holder;
    return own
      ? { ...item, holder: owner.holder }
      : { ...item, holder: undefined, claimed: holder, owner: owner?.holder };
  });
}

/** An interpreted item's tone, and what its subject did or suffered. */
export function tell(item) {
  const { kind, version, lateMs, details = {} } = item;
  const why = Boolean(details.reason) && [': “', named(details.reason), '”'];
  const by = [Boolean(details.actor) && [' by ', named(details.actor)], why];
  const { attempt, coolDownMs, delayMs } = details;
  const lease = [...kindOf(details), 'lease'].join(' ');
  switch (kind) {
    case 'GRANTED':
      return ['held', attempt ? `was granted attempt ${attempt}` : `was granted the ${lease}`];
    case 'GRANTED_SHARED':
      return ['held', `was granted a ${lease}`];
    case 'AT_RISK':
      return ['risk', `was at risk, with ${duration(details.remainingMs)} left`];
    case 'RECOVERED':
      if (lateMs >= 0) return ['risk', 'renewed late, in its grace period'];
      return ['held', lateMs < 0 ? 'renewed in time' : 'renewed after being at risk'];
    case 'RELEASED': {
      const coolDown = coolDownMs > 0 && ` with a cool-down of ${term(coolDownMs)}`;
      return ['free', [`released the ${lease}`, coolDown, why]];
    }
    case 'EXPIRED':
      return ['lost', EXPIRIES[details.cause] ?? `let its ${lease} expire`];
    case 'REVOKED':
      return ['lost', [`had its ${lease} revoked`, by]];
    case 'TRANSFERRED':
      return ['lost', [`had its ${lease} transferred`, by]];
    case 'COOL_DOWN_ENDED':
      return ['free', ['ended the cool-down', why]];
    case 'TASK_SUBMITTED':
      return ['free', ['submitted the task', delayMs > 0 && ` with a delay of ${term(delayMs)}`]];
    case 'TASK_FINISHED':
      return ['held', 'finished the task'];
    case 'TASK_FAILED':
      return ['lost', 'had the last attempt, so the task has failed'];
    case 'TASK_RETRIED':
      return ['free', 'retried the task'];
    case 'PURGED':
      return ['free', 'purged the resource'];
    case 'WRITTEN':
      return ['write', ['wrote ', entryOf(item), h('span.quiet', ` v${version}`)]];
    case 'DELETED':
      return ['write', ['deleted ', entryOf(item)]];
    case 'REFUSED':
      return ['refused', refused(item)];
    default:
      return ['free', h('code', kind)];
  }
}

const entryOf = ({ key }) => (key ? h('code', named(key)) : 'the default entry');

function refused(item) {
  const { claimed, owner, refusal } = item;
  const command = refusal.command.toLowerCase().replace(/^acquire_.*/, 'acquire');
  const ofEntry = isRefusedWrite(item) && command !== 'commit';
  const onOthers = ON_OTHERS.includes(refusal.command);
  return [
    'was refused ',
    ofEntry ? [`a ${command} of `, entryOf(item)] : `its ${command}`,
    owner && onOthers && [' of ', named(owner), '’s lease'],
    claimed && [onOthers ? ' to ' : ' as ', named(claimed)],
    owner && !onOthers && [' under ', named(owner), '’s token'],
    ' ',
    h('code.code', refusal.code),
    refusal.times > 1 &&
      h('span.quiet.times', ` ${count(refusal.times)} refusals since ${moment(refusal.firstAt)}`),
  ];
}

/** The holder, or else the principal that sent the command. */
export function subjectOf({ kind, holder, principal, details }) {
  const sender = BY_ACTOR.includes(kind) ? details.actor : !holder && principal;
  if (sender) return h('b', { title: 'The principal that sent it' }, named(sender));
  return holder ? h('b', holderLink(holder)) : 'An anonymous caller';
}

export const idOf = ({ refusal, position, index }) => refusal?.id ?? `${position}:${index}`;

/** A list of interpreted items, the latest first. */
export function story(items, { withResource = false } = {}) {
  return h(
    'ol.story',
    { 'data-steady': true },
    items.toReversed().map((item) => {
      const [tone, words] = tell(item);
      const { resource, token, position, at } = item;
      return h(
        `li.${tone}`,
        { 'data-key': idOf(item) },
        h('time.quiet', { title: `Position ${position}` }, moment(at)),
        h('span.symbol'),
        h('span.words', withResource && [resourceLink(resource), ' '], subjectOf(item), ' ', words),
        h('code.quiet.token', token !== undefined && `token ${token}`),
      );
    }),
  );
}
