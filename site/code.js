// Shows SQL and Jinja in colour.

import { button, html } from './dom.js';

/** Longer code is shown plain, which is instant. */
const MOST_COLOURED = 200_000;
const KEYWORDS = `all and as asc between by case cast create cross desc distinct else end except exists false filter
  from full group having in inner insert intersect interval is join left like limit not null on or order outer over
  partition qualify right select then true union using values when where window with`.split(/\s+/);

// What is never closed runs to the end, so no text is read twice.
const TOKEN = new RegExp(
  [
    String.raw`(?<comment>--.*|/\*[^]*?(?:\*/|$)|\{#[^]*?(?:#\}|$))`,
    String.raw`(?<jinja>\{[{%][^]*?(?:[%}]\}|$))`,
    String.raw`(?<string>'[^']*'?)`,
    String.raw`(?<number>\b\d+(?:\.\d+)?\b)`,
    String.raw`(?<keyword>\b(?:${KEYWORDS.join('|')})\b)`,
    '"[^"\n]*"?',
  ].join('|'),
  'gi',
);

/** @param {string} code */
function colour(code) {
  const pieces = [];
  let done = 0;
  for (const match of code.matchAll(TOKEN)) {
    const kind = Object.entries(match.groups ?? {}).find(([, text]) => text !== undefined)?.[0];
    pieces.push(code.slice(done, match.index), html('span', { class: kind }, match[0]));
    done = match.index + match[0].length;
  }
  return [...pieces, code.slice(done)];
}

/**
 * A tab for each text, and a button that copies the one shown.
 * @param {[title: string, code: string][]} texts At least one.
 */
export function codeTabs(texts) {
  const listing = html('pre', { tabindex: 0 });
  const tabs = texts.map(([title], index) => button(title, { role: 'tab' }, () => show(index)));
  /** @param {number} chosen */
  const show = (chosen) => {
    const code = texts[chosen][1].trim();
    tabs.forEach((tab, index) => tab.setAttribute('aria-selected', String(index === chosen)));
    listing.replaceChildren(html('code', {}, code.length > MOST_COLOURED ? code : colour(code)));
  };
  show(0);
  // Browsers offer the clipboard only to files, loopback and HTTPS.
  const copy = isSecureContext && button('Copy', {}, () => navigator.clipboard.writeText(listing.textContent ?? ''));
  const header = html('header', {}, html('div', { role: 'tablist' }, tabs), copy);
  return html('div', { class: 'code panel' }, header, listing);
}
