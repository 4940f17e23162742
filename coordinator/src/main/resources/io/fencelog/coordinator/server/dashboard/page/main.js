// Shows the view that the address names, and keeps it and the frame around it current.

import { forgetKey } from './api.js';
import { Clock } from './clock.js';
import { render } from './dom.js';
import { drawFrame } from './frame.js';
import { HolderView } from './holder.js';
import { keyForm } from './key-form.js';
import { Namespaces } from './namespaces.js';
import { Overview } from './overview.js';
import { here } from './place.js';
import { keepingRowInPlace } from './pointer.js';
import { QueueList } from './queue-list.js';
import { QueueView } from './queue.js';
import { ResourceView } from './resource.js';
import { arrive, restoreSpot } from './scroll-memory.js';
import { tabs } from './tabs.js';
import { notice } from './widgets.js';

const FRAME_MS = matchMedia('(prefers-reduced-motion: reduce)').matches ? 1000 : 250;
const main = document.getElementById('view');

/**
 * The view of each field that an address may have. The first that it has wins, and an address with
 * none is the overview. A view is made with that field's value, the clock and a function to call
 * when it has news. It has a main `poll`, `anythingLive`, `show(place)`, `draw()` and `stop()`.
 */
const VIEWS = { resource: ResourceView, holder: HolderView, queue: QueueView, list: QueueList };

let view = null;
/** The field that chose the view, and its value. Both are undefined for the overview. */
let route = {};
let clock = new Clock();
let namespaces = new Namespaces(changed);
let header = null;
let heard = null;
/** The refusal that calls for a key, while the form is up. */
let locked = null;

function open() {
  const place = here();
  if (locked) return;
  const field = Object.keys(VIEWS).find((each) => place[each]);
  const subject = place[field];
  document.querySelector('dialog[open]')?.close();
  arrive();
  if (!view || route.field !== field || route.subject !== subject) {
    const first = view === null;
    view?.stop();
    route = { field, subject };
    view = field ? new VIEWS[field](subject, clock, changed) : new Overview(clock, changed);
    render(main);
    if (!first) {
      scrollTo(0, 0);
      main.focus({ preventScroll: true });
    }
  }
  view.show(place);
  if (!namespaces.poll.started) namespaces.poll.ask();
  draw();
}

function changed() {
  const { data, failure } = view.poll;
  const unfit = failure?.status === 403 && !route.field && !namespaces.keyMayFitAnother;
  const refusal = failure?.status === 401 || unfit ? failure : namespaces.refusal;
  if (refusal) {
    lock(refusal);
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
  namespaces.poll.stop();
  namespaces = new Namespaces(changed);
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
  keepingRowInPlace(() => {
    const navigation = { menu: namespaces.menu(), tabs: tabs(route.field) };
    const { subject } = route;
    drawFrame({ header, poll, stalled: clock.stalled, subject, signOut, ...navigation });
    if (poll.data) render(main, view.draw());
    else render(main, namespaces.detour(poll.failure, signOut) ?? notice(poll.failure));
  });
  if (poll.data && !poll.outdated) restoreSpot();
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
