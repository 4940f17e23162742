// Works out from a resource's items who held it when. Times are Unix milliseconds.

const ENDINGS = ['RELEASED', 'EXPIRED', 'REVOKED', 'TRANSFERRED'];
const GRANTS = ['GRANTED', 'GRANTED_SHARED'];
const OF_A_LEASE = [...GRANTS, 'AT_RISK', 'RECOVERED', 'WRITTEN', 'DELETED', ...ENDINGS];

/** A purge's deletes have a token too, but no lease is behind it. */
const showsTenure = ({ kind, holder }) =>
  OF_A_LEASE.includes(kind) && !(kind === 'DELETED' && holder === '(purge)');

/**
 * One tenure for each token, oldest first: `{token, holder, from, to, grant, ending, warnings}`. A
 * warning is `{from, deadline, to}`: at risk until the deadline, and in grace after it.
 *
 * @param items events and writes, in the log's order
 * @param since when the events begin. A tenure whose grant is older starts here
 * @param state the live leases and the last to end, which may be a moment ahead of the items
 */
export function tenures(items, since, { leases, last }, { logTime, unixTime }) {
  const byToken = new Map();
  const open = (token, holder, from) => {
    if (!byToken.has(token)) byToken.set(token, { token, holder, from, warnings: [] });
    return byToken.get(token);
  };
  for (const item of items.filter((each) => showsTenure(each) && each.at >= since)) {
    const { kind, at, details } = item;
    const grantedEarlier = !GRANTS.includes(kind) && since > 0 && byToken.size === 0;
    const tenure = open(item.token, item.holder, grantedEarlier ? since : at);
    const warning = tenure.warnings.at(-1);
    tenure.seenAt = at;
    tenure.shared ||= details?.shared;
    // A write under a subtree above has a tenure here, but its events are with that subtree.
    tenure.hasEvents ||= Boolean(details);
    if (GRANTS.includes(kind)) tenure.grant = item;
    if (ENDINGS.includes(kind)) Object.assign(tenure, { to: at, ending: item });
    if (kind === 'AT_RISK') {
      tenure.warnings.push({ from: at, logDeadline: details.logTime + details.remainingMs });
    } else if (warning && (kind === 'RECOVERED' || ENDINGS.includes(kind))) {
      close(warning, at, details.logTime);
    }
  }
  for (const { token, holder, grantedAt } of leases) {
    open(token, holder, Math.max(since, unixTime - (logTime - grantedAt))).to ??= unixTime;
  }

  const all = [...byToken.values()].sort((a, b) => a.token - b.token);
  all.forEach((tenure, i) => {
    const justEnded = tenure.hasEvents && tenure.token >= (last?.token ?? 0);
    // Shared leases overlap, so the next grant says nothing of when one ended.
    if (tenure.shared) tenure.to ??= unixTime;
    if (!tenure.hasEvents && tenure.token !== last?.token) tenure.to ??= tenure.seenAt;
    tenure.to ??= all[i + 1]?.from ?? (justEnded ? unixTime : tenure.seenAt);
    for (const warning of tenure.warnings)
      close(warning, tenure.to, logTime - unixTime + tenure.to);
  });
  return all;
}

/** The log's clock skips an outage, so the time in grace is counted back from the warning's end. */
function close(warning, at, logTime) {
  warning.to ??= at;
  warning.deadline ??= Math.max(warning.from, at - (logTime - warning.logDeadline));
}

/** Each grant that follows an exclusive lease which was lost, not released or never taken up. */
export function takeovers(all) {
  return all.slice(1).flatMap((winner, i) => {
    const cause = !all[i].shared && all[i].ending?.details.cause;
    return cause && !['RELEASED', 'UNCONFIRMED'].includes(cause) ? [{ loser: all[i], winner }] : [];
  });
}
