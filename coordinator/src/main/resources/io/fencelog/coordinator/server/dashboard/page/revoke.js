// The dialog that confirms a revocation.

import { command } from './api.js';
import { h, named, render } from './dom.js';

const TOAST_MS = 6_000;
/** What the log answers when the lease that the reader saw is over. */
const GONE = ['STALE_TOKEN', 'LEASE_ENDED', 'NOT_FOUND'];

const dialog = document.getElementById('revoke');
const [target, reason, error, cancel, confirm] = [
  'target',
  'reason',
  'error',
  'cancel',
  'confirm',
].map((name) => document.getElementById(`revoke-${name}`));
let toastTimer = 0;
/**
 * The reason given in each revocation whose answer has not come. A second try must repeat the
 * command exactly, to be told what the log decided the first time.
 */
const unanswered = new Map();

cancel.onclick = () => dialog.close();

/** The token goes with the command, so a successor that took over meanwhile is left alone. */
export function confirmRevoke({ resource, holder, token }, done) {
  const fact = (name, value) => [h('dt', name), h('dd', named(value))];
  render(target, fact('Resource', resource), fact('Holder', holder), fact('Token', token));
  render(error);
  const lease = `${token} ${resource}`;
  reason.value = unanswered.get(lease) ?? '';
  reason.readOnly = unanswered.has(lease);
  confirm.disabled = false;
  const submit = async (event) => {
    event.preventDefault();
    confirm.disabled = true;
    const again = unanswered.has(lease);
    unanswered.set(lease, reason.value);
    reason.readOnly = true;
    const fields = { resource, ifToken: token, reason: reason.value.trim() || reason.placeholder };
    const failure = await command('revoke', fields).then(
      () => null,
      (refusal) => refusal,
    );
    if (!failure?.passing) unanswered.delete(lease);
    const stillAsking = dialog.open && dialog.onsubmit === submit;
    if (failure && stillAsking) {
      render(error, explain(failure, again));
      reason.readOnly = failure.passing;
      confirm.disabled = GONE.includes(failure.code);
      (confirm.disabled ? cancel : reason).focus();
    } else {
      if (stillAsking) dialog.close();
      const revoked = ['Revoked ', named(holder), '’s lease on ', named(resource)];
      toast(failure ? explain(failure, again) : revoked);
    }
    done();
  };
  dialog.onsubmit = submit;
  dialog.showModal();
}

function explain({ status, code, message }, again) {
  if (GONE.includes(code)) {
    // The log remembers an answer for only so long.
    return again
      ? 'That lease has ended, perhaps by the earlier try. Its history says how.'
      : 'That lease had already ended, so nothing was revoked.';
  }
  return again || status === 0 || status >= 500
    ? `It may or may not have been revoked: ${message}. It is safe to try again.`
    : `Not revoked: ${message}.`;
}

function toast(words) {
  const place = document.getElementById('toast');
  render(place, h('p', words));
  clearTimeout(toastTimer);
  toastTimer = setTimeout(() => render(place), TOAST_MS);
}
