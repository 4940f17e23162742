// Works out from a resource's marks who held it when. Times are Unix milliseconds.

const ENDINGS = ['RELEASED', 'EXPIRED', 'REVOKED', 'TRANSFERRED'];
const OF_A_LEASE = ['GRANTED', 'AT_RISK', 'RECOVERED', 'WRITTEN', 'DELETED', ...ENDINGS];

/** A purge's deletes have a token too, but no lease is behind it. */
const showsTenure = ({ kind, holder }) =>
  OF_A_LEASE.includes(kind) && !(kind === 'DELETED' && holder === '(purge)');

/**
 * One tenure for each token, oldest first: `{token, holder, from, to, ending, warnings}`. A warning
 * is `{from, deadline, to}`: at risk until the deadline, and in grace after it.
 *
 * @param marks events and writes, in the log's order
 * @param since when the events begin. A tenure whose grant is older starts here
 * @param sheet the live lease and the last to end, which may be a moment ahead of the marks
 */
export function tenures(marks, since, { lease, last }, { logTime, unixTime }) {
  const byToken = new Map();
  const open = (token, holder, from) => {
    if (!byToken.has(token)) byToken.set(token, { token, holder, from, warnings: [] });
    return byToken.get(token);
  };
  for (const mark of marks.filter((each) => showsTenure(each) && each.at >= since)) {
    const { kind, at, details } = mark;
    const grantedEarlier = kind !== 'GRANTED' && since > 0 && byToken.size === 0;
    const tenure = open(mark.token, mark.holder, grantedEarlier ? since : at);
    const warning = tenure.warnings.at(-1);
    tenure.seenAt = at;
    if (kind === 'AT_RISK') {
      tenure.warnings.push({ from: at, deadline: at + details.remainingMs });
    } else if (kind === 'RECOVERED' && warning) {
      warning.to = at;
    } else if (ENDINGS.includes(kind)) {
      Object.assign(tenure, { to: at, ending: mark });
    }
  }
  if (lease)
    open(lease.token, lease.holder, Math.max(since, unixTime - (logTime - lease.grantedAt)));

  const all = [...byToken.values()].sort((a, b) => a.token - b.token);
  all.forEach((tenure, i) => {
    const justEnded = tenure.token >= (last?.token ?? 0);
    tenure.to ??= all[i + 1]?.from ?? (justEnded ? unixTime : tenure.seenAt);
    for (const warning of tenure.warnings) warning.to ??= tenure.to;
  });
  return all;
}

/** Each grant that follows a lease which was lost, rather than released or never taken up. */
export function takeovers(all) {
  return all.slice(1).flatMap((winner, i) => {
    const cause = all[i].ending?.details.cause;
    return cause && !['RELEASED', 'UNCONFIRMED'].includes(cause) ? [{ loser: all[i], winner }] : [];
  });
}
