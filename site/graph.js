// Draws a picture in SVG.

/** @import {Box} from './layout.js' */
/** @import {Card, Flow, Picture, Row, Strand} from './picture.js' */
import { Camera } from './camera.js';
import { button, html, icon, svg } from './dom.js';
import { shorten } from './format.js';
import { CARD_HEIGHT, ROW_HEIGHT, layOut } from './layout.js';
import { reach } from './project.js';

const MOST_LETTERS = 34;
/** Past this many, flows are drawn faint, so that the cards and a highlighted lineage stand out. */
const MANY_FLOWS = 120;
const TEXT_START = 36;

/** @typedef {(card: Card) => {title: number, caption: number, rows: number}} Ruler The widths of texts. */

/** @returns {Ruler} */
function makeRuler() {
  const context = html('canvas').getContext('2d');
  const { fontFamily } = getComputedStyle(document.body);
  /** @type {(text: string, font: string) => number} */
  const measure = (text, font) => (context ? Object.assign(context, { font }).measureText(text).width : 0);
  /** @param {{title: string}} part */
  const titleWidth = ({ title }) => measure(shorten(title, MOST_LETTERS), `600 13px ${fontFamily}`);
  return (card) => ({
    title: titleWidth(card),
    caption: measure(card.caption, `11px ${fontFamily}`) + (card.health ? 12 : 0),
    rows: Math.max(0, ...(card.rows ?? []).map(titleWidth)),
  });
}

/**
 * The size of the title from far away, where it has the card's head to itself.
 * @type {(card: Card, box: Box, ruler: Ruler) => number}
 */
const largeSize = (card, { width }, ruler) => Math.min(30, (13 * (width - 14)) / ruler(card).title);

/** @type {(row: Row, index: number, card: Card, width: number) => SVGElement} */
function drawRow({ title, link, hint, style }, index, card, width) {
  const y = CARD_HEIGHT + index * ROW_HEIGHT;
  return svg(
    'a',
    { class: `row ${style ?? ''}`, href: link, 'aria-label': `${card.title}.${title}` },
    svg('title', {}, [title, hint].filter(Boolean).join('\n')),
    svg('rect', { x: 5, y, width: width - 10, height: ROW_HEIGHT, rx: 5 }),
    svg('text', { x: 14, y: y + 15.5 }, shorten(title, MOST_LETTERS) + (style === 'untraced' ? ' ?' : '')),
  );
}

/**
 * @param {Card} card
 * @param {Box} box
 * @param {Ruler} ruler
 */
function drawCard(card, box, ruler) {
  const { x, y, width, height } = box;
  const large = { class: 'large', x: width / 2, y: CARD_HEIGHT / 2, 'font-size': largeSize(card, box, ruler) };
  const symbol = icon(card.form, { x: 12, y: CARD_HEIGHT / 2 - 8 });
  if (card.colour) symbol.style.color = card.colour;
  const body = svg(
    'a',
    { class: 'body', href: card.link, 'aria-label': card.title },
    svg('title', {}, card.title),
    svg('rect', { width, height, rx: 9 }),
    symbol,
    svg('text', { class: 'title', x: TEXT_START, y: 20 }, shorten(card.title, MOST_LETTERS)),
    svg('text', { class: 'caption', x: TEXT_START, y: 35 }, card.caption),
    svg('text', large, shorten(card.title, MOST_LETTERS)),
    card.health && svg('circle', { class: card.health, cx: width - 13, cy: CARD_HEIGHT - 15, r: 3.5 }),
  );
  /** @type {(href: string | undefined, name: string, label: string, cx: number) => SVGElement | undefined} */
  const corner = (href, name, label, cx) => {
    const parts = [svg('title', {}, label), svg('circle', { cx, cy: 2, r: 12 }), icon(name, { x: cx - 8, y: -6 })];
    return href ? svg('a', { class: 'corner', href, 'aria-label': label }, parts) : undefined;
  };
  const corners = [
    corner(card.columns, 'columns', `Columns of ${card.title}`, width - 32),
    corner(card.focus, 'focus', `Focus on ${card.title}`, width - 4),
  ];
  const rows = (card.rows ?? []).map((row, index) => drawRow(row, index, card, width));
  const classes = ['card', card.marked && 'marked', card.isOutside && 'outside'].filter(Boolean).join(' ');
  return svg('g', { class: classes, transform: `translate(${x - width / 2} ${y - height / 2})` }, body, rows, corners);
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
  /** @type {(card: Card, row: Row | undefined) => Box} */
  const portOf = (card, row) => {
    const box = boxOf(card);
    const offset = row ? CARD_HEIGHT + ((card.rows ?? []).indexOf(row) + 0.5) * ROW_HEIGHT : CARD_HEIGHT / 2;
    return { ...box, y: box.y - box.height / 2 + offset };
  };
  /** @type {(flow: Flow, strand: Strand) => SVGElement} */
  const drawStrand = (flow, { from, to, roles }) => {
    const d = routeThrough([portOf(flow.from, from), ...(layout.crossings.get(flow) ?? []), portOf(flow.to, to)]);
    const [start, end] = [[flow.from, from], [flow.to, to]].map((parts) => parts.flatMap((part) => part?.title ?? []));
    const title = `${start.join('.')} → ${end.join('.')}${roles ? ` (${roles})` : ''}`;
    const style = roles ? 'flow dashed' : flow.strands ? 'flow strand' : 'flow';
    return svg('path', { class: style, d }, svg('title', {}, title));
  };
  /** @param {Flow} flow */
  const drawFlow = (flow) => svg('g', {}, (flow.strands ?? [{}]).map((strand) => drawStrand(flow, strand)));
  const flows = new Map(picture.flows.map((flow) => [flow, drawFlow(flow)]));
  const cards = new Map(picture.cards.map((card) => [card, drawCard(card, boxOf(card), ruler)]));
  const scene = svg('g', { class: flows.size > MANY_FLOWS ? 'dense' : '' }, [...flows.values(), ...cards.values()]);
  traceLineage(scene, cards, flows);

  const frame = svg('svg', { class: 'frame', tabindex: 0, 'aria-label': 'Lineage graph' }, scene);
  /** @param {Card} card */
  const distance = (card) => boxOf(card).x + Math.abs(boxOf(card).y - layout.height / 2) / layout.height;
  const first = picture.cards.reduce((a, b) => (distance(b) < distance(a) ? b : a));
  const failing = picture.cards.find((card) => card.health === 'bad' && !card.isOutside);
  const centre = picture.cards.find((card) => card.marked) ?? failing ?? first;
  const hasRows = picture.cards.some((card) => card.rows);
  const farText = hasRows ? 0 : Math.min(...picture.cards.map((card) => largeSize(card, boxOf(card), ruler)));
  const chosen = centre.rows?.find((row) => row.style === 'chosen');
  const camera = new Camera(frame, scene, { ...layout, centre: portOf(centre, chosen), farText }, !inPage);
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
