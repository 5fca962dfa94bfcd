// Descriptions. This is the only place where a project's text becomes markup, and DOMPurify has the last word on it.

import DOMPurify from 'dompurify';
import { Marked } from 'marked';
import { html } from './dom.js';
import { anchorLink } from './routes.js';

const TAGS = `a b blockquote br code dd del details dl dt em h1 h2 h3 h4 h5 h6 hr i img kbd li ol p pre s span div
  strong sub summary sup table tbody td th thead tr u ul`.split(/\s+/);
const ATTRIBUTES = 'href src alt title align colspan rowspan start width height id name'.split(' ');
const OTHER_TAG = new RegExp(`<(?!!--|/?(?:${TAGS.join('|')})[\\s/>])`, 'gi');

const parser = new Marked({
  renderer: {
    // Other tags are shown as they were written: in a description, `array<string>` is a type.
    html: ({ text }) => text.replace(OTHER_TAG, '&lt;'),
    checkbox: ({ checked }) => (checked ? '☑ ' : '☐ '),
  },
});

/**
 * An image that the page does not hold becomes a link, since showing it would be a request.
 * @param {HTMLImageElement} image
 * @param {Record<string, string>} images
 */
function settleImage(image, images) {
  const address = image.getAttribute('src') ?? '';
  const held = Object.keys(images).find((path) => [path, encodeURI(path)].includes(address.replace(/^\.?\//, '')));
  if (held) {
    image.src = images[held];
  } else if (!address.startsWith('data:')) {
    const link = Object.assign(image.ownerDocument.createElement('a'), { textContent: image.alt || address });
    link.setAttribute('href', address);
    image.replaceWith(link);
  }
}

/**
 * Names headings as GitHub does. The address's fragment is the site's route, so a link to one needs a route too.
 * @param {DocumentFragment} fragment
 */
function settleAnchors(fragment) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const element of fragment.querySelectorAll('h1, h2, h3, h4, h5, h6, [id], [name]')) {
    const words = (element.textContent ?? '').trim().toLowerCase();
    const slug = words.replace(/[^\p{L}\p{N} _-]/gu, '').replaceAll(' ', '-');
    const name = element.id || element.getAttribute('name') || slug;
    const earlier = counts.get(name) ?? 0;
    counts.set(name, earlier + 1);
    for (const attribute of ['id', 'name']) element.removeAttribute(attribute);
    element.setAttribute('data-anchor', earlier > 0 ? `${name}-${earlier}` : name);
  }
  for (const link of fragment.querySelectorAll('a[href^="#"]')) {
    const [, name] = link.getAttribute('href')?.match(/^#([^!=][^=]*)$/) ?? [];
    if (name) link.setAttribute('href', anchorLink(new URLSearchParams(`at=${name}`).get('at') ?? ''));
  }
}

/**
 * @param {string} text
 * @param {Record<string, string>} images
 */
export function markdown(text, images) {
  // The fragment belongs to a document that loads nothing, until it is added to ours.
  const fragment = DOMPurify.sanitize(parser.parse(text, { async: false }), {
    ALLOWED_TAGS: TAGS,
    ALLOWED_ATTR: ATTRIBUTES,
    ALLOW_DATA_ATTR: false,
    RETURN_DOM_FRAGMENT: true,
  });
  for (const image of fragment?.querySelectorAll('img') ?? []) settleImage(image, images);
  for (const link of fragment?.querySelectorAll('a') ?? []) link.rel = 'noreferrer';
  if (fragment) settleAnchors(fragment);
  return html('div', { class: 'prose' }, fragment);
}
