// Asks for an API key.

import { hasKey, useKey } from './api.js';
import { h } from './dom.js';
import { sentence } from './widgets.js';

export function keyForm(refusal, entered) {
  const explain = hasKey() || refusal.status === 403;
  const onsubmit = (event) => {
    event.preventDefault();
    useKey(event.target.querySelector('input').value.trim());
    entered();
  };
  return h(
    'form.card.key-form',
    { onsubmit },
    h('h1', 'Enter an API key'),
    h('p', 'You will see what the key may read. It is kept in this tab until you close it.'),
    h('label', { for: 'key' }, 'API key'),
    // The field has no name, so that no kind of submission could put it in an address.
    h('input', {
      id: 'key',
      type: 'password',
      placeholder: 'flk_…',
      autocomplete: 'off',
      required: true,
      pattern: '\\s*[!-~]+\\s*',
      title: 'A key is one word that starts with flk_',
    }),
    explain && h('p.error', { role: 'alert' }, sentence(refusal.message)),
    h('button.primary', 'Open the dashboard'),
    h('p.quiet', 'The server’s operator makes one that can also revoke with:'),
    h('pre.shell', 'fencelog key create ops --keys FILE --verbs read,admin'),
  );
}
