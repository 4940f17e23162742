// @ts-check
// Remembers the scroll position and the focus at each address, and restores them on a return. The
// browser cannot do that, because a view is still empty when the browser tries.

/** How long after a view is first drawn its later parts may take to arrive. */
const PATIENCE_MS = 5_000;

/** @typedef {{top: number, focus: string | null}} Spot */

/** @type {Map<string, Spot>} */
const spots = new Map();
/** @type {(Spot & {until?: number}) | undefined} */
let pending;
let address = location.hash;
let byBackLink = false;

/**
 * A selector that finds the same control once its view has been drawn again.
 * @param {Element | null} element
 */
function selectorOf(element) {
  if (!element?.closest('main > *')) return null;
  const name = ['id', 'aria-label', 'href'].find((each) => element.hasAttribute(each));
  /** @type {(part: Element, attribute: string) => string} */
  const having = (part, attribute) =>
    `[${attribute}="${CSS.escape(part.getAttribute(attribute) ?? '')}"]`;
  const row = element.closest('[data-key]');
  return `${row ? having(row, 'data-key') : 'main'} ${name ? having(element, name) : element.localName}`;
}

function remember() {
  if (pending || location.hash !== address) return;
  spots.set(address, { top: scrollY, focus: selectorOf(document.activeElement) });
}

/** Call this at each new address. If the reader has been there, the old spot is to be restored. */
export function arrive() {
  address = location.hash;
  pending = history.state === 'visited' || byBackLink ? spots.get(address) : undefined;
  pending &&= { ...pending };
  byBackLink = false;
  history.replaceState('visited', '');
}

/** Call this whenever the view has been drawn with data. It tries again until all is in place. */
export function restoreSpot() {
  if (!pending) return;
  pending.until ??= performance.now() + PATIENCE_MS;
  const control = pending.focus === null ? null : document.querySelector(pending.focus);
  if (control instanceof HTMLElement) control.focus({ preventScroll: true });
  scrollTo(0, pending.top);
  const done = Math.abs(scrollY - pending.top) < 1 && (control || pending.focus === null);
  if (done || performance.now() > pending.until) pending = undefined;
}

history.scrollRestoration = 'manual';
addEventListener('scroll', remember);
addEventListener('focusin', remember);
addEventListener('click', ({ target }) => {
  byBackLink = target instanceof Element && target.closest('a.back') !== null;
  remember();
});
for (const type of ['keydown', 'pointerdown', 'wheel']) {
  addEventListener(type, () => (pending = undefined));
}
