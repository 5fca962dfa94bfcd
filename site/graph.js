// Draws a picture in SVG.

/** @import {Box} from './layout.js' */
/** @import {Card, Flow, Picture} from './picture.js' */
import { Camera } from './camera.js';
import { button, html, icon, svg } from './dom.js';
import { shorten } from './format.js';
import { layOut } from './layout.js';
import { reach } from './project.js';

const MOST_LETTERS = 34;
/** Past this many, flows are drawn faint, so that the cards and a highlighted lineage stand out. */
const MANY_FLOWS = 120;
const TEXT_START = 36;

/** @typedef {(card: Card) => {title: number, caption: number}} Ruler Gives the widths of a card's texts. */

/** @returns {Ruler} */
function makeRuler() {
  const context = html('canvas').getContext('2d');
  const { fontFamily } = getComputedStyle(document.body);
  /** @type {(text: string, font: string) => number} */
  const measure = (text, font) => (context ? Object.assign(context, { font }).measureText(text).width : 0);
  return (card) => ({
    title: measure(shorten(card.title, MOST_LETTERS), `600 13px ${fontFamily}`),
    caption: measure(card.caption, `11px ${fontFamily}`) + (card.health ? 12 : 0),
  });
}

/**
 * @param {Card} card
 * @param {Box} box
 * @param {Ruler} ruler
 */
function drawCard(card, { x, y, width, height }, ruler) {
  // From far away the title has the card to itself.
  const size = Math.min(30, (13 * (width - 14)) / ruler(card).title);
  const large = { class: 'large', x: width / 2, y: height / 2, 'font-size': size };
  const symbol = icon(card.form, { x: 12, y: height / 2 - 8 });
  if (card.colour) symbol.style.color = card.colour;
  const body = svg(
    'a',
    { href: card.link, 'aria-label': card.title },
    svg('title', {}, card.title),
    svg('rect', { width, height, rx: 9 }),
    symbol,
    svg('text', { class: 'title', x: TEXT_START, y: 20 }, shorten(card.title, MOST_LETTERS)),
    svg('text', { class: 'caption', x: TEXT_START, y: 35 }, card.caption),
    svg('text', large, shorten(card.title, MOST_LETTERS)),
    card.health && svg('circle', { class: card.health, cx: width - 13, cy: height - 15, r: 3.5 }),
  );
  const focus = svg(
    'a',
    { class: 'focus', href: card.focus, 'aria-label': `Focus on ${card.title}` },
    svg('title', {}, 'Focus on its lineage'),
    svg('circle', { cx: width - 4, cy: 2, r: 12 }),
    icon('focus', { x: width - 12, y: -6 }),
  );
  const transform = `translate(${x - width / 2} ${y - height / 2})`;
  return svg('g', { class: card.marked ? 'card marked' : 'card', transform }, body, card.focus && focus);
}

/**
 * Level through each box, and curved between them. It ends in an arrowhead.
 * @param {Box[]} boxes
 */
function routeThrough(boxes) {
  const pieces = boxes.slice(1).map((next, index) => {
    const last = boxes[index];
    const [left, right] = [last.x + last.width / 2, next.x - next.width / 2 - 8];
    const pull = Math.max(20, Math.abs(right - left) / 2);
    return `${left} ${last.y}C${left + pull} ${last.y} ${right - pull} ${next.y} ${right} ${next.y}`;
  });
  return `M${pieces.join('L')}h7m-5 -3.5l5 3.5l-5 3.5`;
}

/**
 * While the pointer or the keyboard is on a card, all but its lineage fades.
 * @param {SVGGElement} scene
 * @param {Map<Card, SVGElement>} cards
 * @param {Map<Flow, SVGElement>} flows
 */
function traceLineage(scene, cards, flows) {
  /** @param {Card} card */
  const trace = (card) => {
    const all = [...flows.keys()];
    const above = reach([card], (each) => all.filter((flow) => flow.to === each).map((flow) => flow.from));
    const below = reach([card], (each) => all.filter((flow) => flow.from === each).map((flow) => flow.to));
    for (const [each, element] of cards) element.classList.toggle('traced', above.has(each) || below.has(each));
    for (const [flow, element] of flows) element.classList.toggle('traced', above.has(flow.to) || below.has(flow.from));
    scene.classList.add('tracing');
  };
  for (const [card, element] of cards) {
    for (const event of ['pointerenter', 'focusin']) element.addEventListener(event, () => trace(card));
    for (const event of ['pointerleave', 'focusout']) {
      element.addEventListener(event, () => scene.classList.remove('tracing'));
    }
  }
}

/**
 * @param {Picture} picture It has a card at least.
 * @param {boolean} inPage Whether it is a part of a page that scrolls.
 */
export function drawGraph(picture, inPage) {
  const ruler = makeRuler();
  const layout = layOut(picture, (card) => Math.ceil(TEXT_START + Math.max(...Object.values(ruler(card))) + 14));
  /** @param {Card} card */
  const boxOf = (card) => /** @type {Box} */ (layout.boxes.get(card));
  /** @param {Flow} flow */
  const drawFlow = (flow) => {
    const d = routeThrough([boxOf(flow.from), ...(layout.crossings.get(flow) ?? []), boxOf(flow.to)]);
    return svg('path', { class: 'flow', d }, svg('title', {}, `${flow.from.title} → ${flow.to.title}`));
  };
  const flows = new Map(picture.flows.map((flow) => [flow, drawFlow(flow)]));
  const cards = new Map(picture.cards.map((card) => [card, drawCard(card, boxOf(card), ruler)]));
  const scene = svg('g', { class: flows.size > MANY_FLOWS ? 'dense' : '' }, [...flows.values(), ...cards.values()]);
  traceLineage(scene, cards, flows);

  const frame = svg('svg', { class: 'frame', tabindex: 0, 'aria-label': 'Lineage graph' }, scene);
  const marked = picture.cards.find((card) => card.marked);
  const camera = new Camera(frame, scene, { ...layout, centre: marked && boxOf(marked) }, !inPage);
  const controls = html(
    'div',
    { class: 'controls' },
    button('−', { 'aria-label': 'Zoom out' }, () => camera.zoomBy(1 / 1.4)),
    button('+', { 'aria-label': 'Zoom in' }, () => camera.zoomBy(1.4)),
    button('Fit', {}, () => camera.fit()),
  );
  const graph = html('div', { class: 'graph' }, frame, controls);
  graph.style.setProperty('--scene-height', `${layout.height}px`);
  return graph;
}
