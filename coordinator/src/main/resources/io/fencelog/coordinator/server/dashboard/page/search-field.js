// @ts-check
// A search box that keeps its text in the address.

import { h } from './dom.js';
import { slide } from './place.js';

const TYPING_MS = 120;

export class SearchField {
  #label;
  #placeholder;
  #place;
  #text = '';
  #typing = 0;

  /**
   * @param {string} label
   * @param {string} placeholder
   * @param {Record<string, string>} place the rest of the address
   */
  constructor(label, placeholder, place = {}) {
    this.#label = label;
    this.#placeholder = placeholder;
    this.#place = place;
  }

  /**
   * Takes the text from a new address, unless the reader has typed more since.
   * @param {string} text
   */
  show(text) {
    this.#text = text;
    const field = document.getElementById('search');
    if (field instanceof HTMLInputElement && !this.#typing && field.value !== text) {
      field.value = text;
    }
  }

  stop() {
    clearTimeout(this.#typing);
  }

  draw() {
    /** @param {{target: HTMLInputElement}} event */
    const oninput = ({ target }) => {
      clearTimeout(this.#typing);
      this.#typing = setTimeout(() => {
        this.#typing = 0;
        // A name may begin or end with a space, but has no control character.
        slide({ ...this.#place, search: target.value.replace(/\p{Cc}/gu, '') });
      }, TYPING_MS);
    };
    return h(
      'div.search',
      { role: 'search' },
      h('input', {
        id: 'search',
        type: 'search',
        value: this.#text,
        placeholder: this.#placeholder,
        'aria-label': this.#label,
        'aria-keyshortcuts': '/',
        autocomplete: 'off',
        spellcheck: 'false',
        maxlength: 512,
        oninput,
      }),
      h('kbd', { 'aria-hidden': 'true' }, '/'),
    );
  }
}
