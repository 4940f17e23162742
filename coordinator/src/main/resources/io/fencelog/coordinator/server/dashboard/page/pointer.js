// @ts-check
// Keeps rows from moving under the pointer, so that a click lands on the row that was aimed at. A
// list opts in with the attribute `data-steady`.

/** A pointer that has rested for this long is no longer aiming at anything. */
const IDLE_MS = 30_000;

/** @type {Element | null} */
let row = null;
let movedAt = 0;

const aimedAt = () => (row?.isConnected && performance.now() - movedAt < IDLE_MS ? row : null);

/**
 * Whether a list must keep its rows and their order: it is under the pointer, or above one that is.
 * @param {Element} list
 */
export function isPaused(list) {
  const target = list.hasAttribute('data-steady') && aimedAt();
  return Boolean(target && list.compareDocumentPosition(target) & Node.DOCUMENT_POSITION_FOLLOWING);
}

/**
 * Redraws, and then scrolls by as much as other changes have moved the row under the pointer.
 * @param {() => void} redraw
 */
export function keepingRowInPlace(redraw) {
  const target = aimedAt();
  const top = target?.getBoundingClientRect().top ?? 0;
  redraw();
  if (target?.isConnected) scrollBy(0, target.getBoundingClientRect().top - top);
}

/** Lets the lists change again, until the pointer next moves over a row. */
export function unpause() {
  row = null;
}

addEventListener('pointermove', ({ target, pointerType }) => {
  const aiming = pointerType !== 'touch' && target instanceof Element;
  row = aiming ? target.closest('[data-steady] > *') : null;
  movedAt = performance.now();
});
document.documentElement.addEventListener('pointerleave', unpause);
// The reader has asked for other rows, or has turned to the keyboard.
for (const type of ['hashchange', 'keydown']) addEventListener(type, unpause);
