// Shows the view that the address names, and keeps it and the frame around it current.

import { forgetKey } from './api.js';
import { Clock } from './clock.js';
import { render } from './dom.js';
import { drawFrame } from './frame.js';
import { keyForm } from './key-form.js';
import { Overview } from './overview.js';
import { here } from './place.js';
import { ResourceView } from './resource.js';
import { notice } from './widgets.js';

const FRAME_MS = matchMedia('(prefers-reduced-motion: reduce)').matches ? 1000 : 250;
const main = document.getElementById('view');

let view = null;
let clock = new Clock();
let header = null;
let heard = null;
/** The refusal that calls for a key, while the form is up. */
let locked = null;

function open() {
  const place = here();
  if (locked) return;
  if (view?.resource !== place.resource) {
    const first = view === null;
    view?.stop();
    view = place.resource
      ? new ResourceView(place.resource, clock, changed)
      : new Overview(clock, changed);
    render(main);
    if (!first) {
      scrollTo(0, 0);
      main.focus({ preventScroll: true });
    }
  }
  view.show(place);
  draw();
}

function changed() {
  const { data, failure } = view.poll;
  if (failure?.status === 401 || (failure?.status === 403 && !view.resource)) {
    lock(failure);
    return;
  }
  if (data && data !== heard) {
    heard = data;
    header = data.header;
    clock.hear(header, view.anythingLive);
  }
  draw();
}

function lock(refusal) {
  view?.stop();
  view = header = null;
  clock = new Clock();
  locked = refusal;
  document.querySelector('dialog[open]')?.close();
  drawFrame({ locked: true });
  render(main, keyForm(refusal, unlock));
  forgetKey();
  main.querySelector('input').focus();
}

function unlock() {
  locked = null;
  open();
}

function signOut() {
  forgetKey();
  lock({ status: 401 });
}

function draw() {
  if (locked || document.hidden) return;
  const { poll } = view;
  drawFrame({ header, poll, stalled: clock.stalled, resource: view.resource, signOut });
  render(main, poll.data ? view.draw() : notice(poll.failure));
}

addEventListener('hashchange', open);
document.addEventListener('visibilitychange', () => view?.poll.ask());
addEventListener('keydown', (event) => {
  const search = document.getElementById('search');
  const busy = event.target.closest('input, dialog') || event.ctrlKey || event.metaKey;
  if (event.key === '/' && search && !busy) {
    event.preventDefault();
    search.select();
    search.focus();
  }
});
setInterval(draw, FRAME_MS);
open();
