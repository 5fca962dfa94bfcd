// Elements are made here and never parsed from text, so what a project wrote stays text.

/** @typedef {globalThis.Node | string | false | null | undefined} Child */
/** @typedef {Record<string, string | number | undefined>} Attributes */

/**
 * @template {Element} T
 * @param {T} element
 * @param {Attributes} attributes
 * @param {(Child | Child[])[]} children
 */
function fill(element, attributes, children) {
  for (const [name, value] of Object.entries(attributes)) {
    if (value !== undefined) element.setAttribute(name, String(value));
  }
  for (const child of children.flat()) {
    if (child) element.append(child);
  }
  return element;
}

/**
 * @template {keyof HTMLElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function html(tag, attributes = {}, ...children) {
  return fill(document.createElement(tag), attributes, children);
}

/**
 * @template {keyof SVGElementTagNameMap} K
 * @param {K} tag
 * @param {Attributes} attributes
 * @param {...(Child | Child[])} children
 */
export function svg(tag, attributes = {}, ...children) {
  return fill(document.createElementNS('http://www.w3.org/2000/svg', tag), attributes, children);
}

/**
 * @param {Child} label
 * @param {Attributes} attributes
 * @param {() => void} action
 */
export function button(label, attributes, action) {
  const element = html('button', { type: 'button', ...attributes }, label);
  element.addEventListener('click', action);
  return element;
}

/**
 * @param {string} text
 * @param {string} health
 */
export function badge(text, health = '') {
  return html('span', { class: `badge ${health}` }, text);
}

/** Strokes on a grid of 16. */
const ICONS = {
  logo: 'M2 3.5h12M4.5 8h7M7 12.5h2',
  model: 'M2.5 3h11v10h-11zM2.5 6.5h11M6.5 6.5V13',
  view: 'M1.5 8c3-5.5 10-5.5 13 0c-3 5.5-10 5.5-13 0zM8 6.5a1.5 1.5 0 1 0 .01 0',
  ephemeral: 'M6 3H2.5v3M10 3h3.5v3M6 13H2.5v-3M10 13h3.5v-3',
  incremental: 'M8 2l6 3-6 3-6-3zM2 8l6 3 6-3M2 11l6 3 6-3',
  'materialized view': 'M9 1.5L3.5 9H8l-1 5.5L12.5 7H8z',
  source: 'M3 4c0-2.7 10-2.7 10 0s-10 2.7-10 0v8c0 2.7 10 2.7 10 0V4M3 8c0 2.7 10 2.7 10 0',
  seed: 'M3.5 2h6l3 3v9h-9zM6 8h4M6 11h4',
  snapshot: 'M8 2a6 6 0 1 0 .01 0M8 4.5V8l2.5 1.5',
  exposure: 'M2 13.5h12M4 11V8M8 11V3M12 11V6',
  test: 'M8 2l5 2v4c0 3-2.5 5-5 6c-2.5-1-5-3-5-6V4zM5.8 8l1.6 1.6L10.4 6.5',
  'unit test': 'M6 2h4M6.5 2v4.5L3 13.5h10L9.5 6.5V2M4.5 10.5h7',
  hook: 'M10 2v8a3 3 0 0 1-6 0V8l1.8 1.6',
  columns: 'M2.5 3h11v10h-11zM6.2 3v10M9.8 3v10',
  folder: 'M2 3.5h4L7.5 5H14v8H2z',
  focus: 'M8 4a4 4 0 1 0 .01 0M8 1.5V6M8 10v4.5M1.5 8H6M10 8h4.5',
};

/** @param {string} name Any other than those above gives a table. */
export function icon(name, attributes = {}) {
  const shape = Object.hasOwn(ICONS, name) ? ICONS[/** @type {keyof typeof ICONS} */ (name)] : ICONS.model;
  const box = { class: 'icon', 'data-form': name, viewBox: '0 0 16 16', width: 16, height: 16, 'aria-hidden': 'true' };
  return svg('svg', { ...box, ...attributes }, svg('path', { d: shape }));
}
