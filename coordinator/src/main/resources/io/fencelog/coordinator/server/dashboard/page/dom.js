// Builds elements, and brings the page in line with them. A string only ever becomes a text node
// or an attribute's value, so nothing that a user has named can become markup.

import { isPaused } from './pointer.js';

const SVG_TAGS = new Set(['svg', 'path']);

/** An element. `h('a.name.small', {href}, 'text')`; false and null leave a part out. */
export function h(selector, ...parts) {
  const [tag, ...classes] = selector.split('.');
  const element = SVG_TAGS.has(tag)
    ? document.createElementNS('http://www.w3.org/2000/svg', tag)
    : document.createElement(tag);
  if (classes.length) element.classList.add(...classes);
  const attributes = parts[0]?.constructor === Object ? parts.shift() : {};
  for (const [name, value] of Object.entries(attributes).filter(([, each]) => given(each))) {
    if (name === 'vars') {
      for (const [key, each] of Object.entries(value)) element.style.setProperty(`--${key}`, each);
    } else if (name.startsWith('on')) {
      element[name] = value;
      (element.handlers ??= []).push(name);
    } else {
      element.setAttribute(name, value === true ? '' : value);
    }
  }
  element.append(...parts.flat(Infinity).filter(given));
  return element;
}

/**
 * Characters that are invisible or reorder text. Even in a bdi element, a direction control can
 * make one name look like another, or end the isolation and reverse the words that follow.
 */
const CONTROL = /([^\P{Cc}\t\n\r]|[\u2028-\u202e\u2066-\u2069])/u;

function escaped(control) {
  const hex = control.charCodeAt(0).toString(16);
  return h('span.control', hex.length > 2 ? `\\u${hex}` : `\\x${hex.padStart(2, '0')}`);
}

/** A user's text, with each of those characters written as its escape. */
export const visible = (text) =>
  text.split(CONTROL).map((part, i) => (i % 2 ? escaped(part) : part));

/** A user's text, kept from reordering the words around it. */
export const named = (text) => h('bdi', visible(String(text)));

/**
 * Gives an element these children by changing only what differs, so that focus, selection and
 * typing survive. Children with a `data-key` are matched by it, and others by their order.
 */
export function render(parent, ...children) {
  const focused = document.activeElement;
  patchChildren(parent, children.flat(Infinity).filter(given).map(asNode));
  // A row that has moved has lost the focus.
  if (focused?.isConnected && document.activeElement !== focused) {
    focused.focus({ preventScroll: true });
  }
}

const given = (part) => part !== false && part !== null && part !== undefined;
const asNode = (part) => (part instanceof Node ? part : document.createTextNode(part));
const identity = (node) => `${node.nodeName} ${node.dataset?.key ?? ''}`;

/** Updates a list's rows where they are. One that should have left is marked, and new ones wait. */
function patchInPlace(list, wanted) {
  const fresh = new Map(wanted.map((node) => [identity(node), node]));
  const rows = [...list.children];
  for (const row of rows) {
    if (fresh.has(identity(row))) patch(row, fresh.get(identity(row)));
    else row.classList.add('gone');
  }
  list.toggleAttribute('data-paused', `${rows.map(identity)}` !== `${[...fresh.keys()]}`);
}

function patchChildren(parent, wanted) {
  if (isPaused(parent)) return patchInPlace(parent, wanted);
  const spare = new Map();
  for (const node of parent.childNodes) {
    if (!spare.get(identity(node))?.push(node)) spare.set(identity(node), [node]);
  }
  const kept = wanted.map((node) => patch(spare.get(identity(node))?.shift(), node));
  for (const node of [...spare.values()].flat()) node.remove();
  let next = parent.firstChild;
  for (const node of kept) {
    if (node === next) next = next.nextSibling;
    else parent.insertBefore(node, next);
  }
}

function patch(old, fresh) {
  if (!old) return fresh;
  if (old.nodeType === Node.TEXT_NODE) {
    if (old.data !== fresh.data) old.data = fresh.data;
    return old;
  }
  for (const name of old.getAttributeNames()) {
    // Whether a details element is open is for its reader to say.
    if (!fresh.hasAttribute(name) && name !== 'open') old.removeAttribute(name);
  }
  for (const { name, value } of fresh.attributes) {
    if (old.getAttribute(name) === value) continue;
    // The security policy refuses the style attribute, but not the object behind it.
    if (name === 'style') old.style.cssText = value;
    else old.setAttribute(name, value);
  }
  for (const name of [...(old.handlers ?? []), ...(fresh.handlers ?? [])]) old[name] = fresh[name];
  old.handlers = fresh.handlers;
  patchChildren(old, [...fresh.childNodes]);
  return old;
}
