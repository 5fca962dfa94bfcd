// Places a picture's cards from left to right, with dagre.

/** @import {Card, Flow, Picture} from './picture.js' */
import * as dagre from '@dagrejs/dagre';
import { groupBy } from './project.js';

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {Point & {width: number, height: number}} Box Its point is the centre.
 * @typedef {{width: number, height: number, boxes: Map<Card, Box>, crossings: Map<Flow, Box[]>}} Layout
 *   The crossings of a flow are its lanes through the columns between its ends.
 */

/** Of a card with no rows. */
export const CARD_HEIGHT = 46;
export const ROW_HEIGHT = 22;
const GAP = 18;
/** dagre gives each flow a lane in each column that it crosses. With more in all, it is slow and the picture sparse. */
const MOST_CROSSED = 350;

/**
 * For each card, the longest way to it. A flow that closes a cycle is not counted.
 * @param {Picture} picture
 */
function depthsOf({ cards, flows }) {
  const parents = new Map(cards.map((card) => [card, /** @type {Card[]} */ ([])]));
  for (const { from, to } of flows) parents.get(to)?.push(from);
  /** @type {Map<Card, number>} */
  const depths = new Map();
  /** @type {(card: Card) => number} */
  const depthOf = (card) => {
    if (!depths.has(card)) {
      depths.set(card, -1);
      depths.set(card, 1 + Math.max(-1, ...(parents.get(card) ?? []).map(depthOf)));
    }
    return depths.get(card) ?? 0;
  };
  return depthOf;
}

/**
 * One flow into each card, from the column before it; null if dagre can afford them all.
 * @param {Picture} picture
 */
function skeletonOf(picture) {
  const depthOf = depthsOf(picture);
  /** @param {Flow} flow */
  const span = (flow) => depthOf(flow.to) - depthOf(flow.from);
  if (picture.flows.reduce((sum, flow) => sum + Math.abs(span(flow)), 0) <= MOST_CROSSED) return null;
  return [...new Map(picture.flows.filter((flow) => span(flow) === 1).map((flow) => [flow.to, flow])).values()];
}

/**
 * Moves the boxes of cards that flows connect.
 * @param {Picture} picture
 * @param {Map<Card, Box>} boxes
 * @returns {Layout}
 */
function layOutConnected(picture, boxes) {
  const skeleton = skeletonOf(picture);
  const graph = new dagre.Graph();
  // The longest path is measured from the last column. Mirrored, it gives the columns that the skeleton was cut for.
  const direction = skeleton ? { rankdir: 'RL', ranker: 'longest-path' } : { rankdir: 'LR' };
  const frame = { ...direction, nodesep: GAP, edgesep: 10, ranksep: 52, width: 0, height: 0 };
  graph.setGraph(frame);

  const names = new Map(picture.cards.map((card, position) => [card, `card${position}`]));
  for (const [card, name] of names) graph.setNode(name, boxes.get(card));
  const routes = new Map((skeleton ?? picture.flows).map((flow) => [flow, { points: /** @type {Point[]} */ ([]) }]));
  for (const [{ from, to }, route] of routes) {
    graph.setEdge(names.get(skeleton ? to : from), names.get(skeleton ? from : to), route);
  }
  if (names.size > 0) dagre.layout(graph);

  const placed = [...boxes].flatMap(([card, box]) => (names.has(card) ? [box] : []));
  const columns = groupBy(placed, (box) => box.x.toFixed());
  /** @param {Point} point */
  const widthAt = (point) => Math.max(0, ...(columns.get(point.x.toFixed()) ?? []).map((box) => box.width));
  for (const box of placed) box.width = widthAt(box);
  // A route has a point on each card, and one in each gap and column between them.
  /** @param {Point[]} points */
  const lanes = (points) =>
    points.slice(1, -1).flatMap((point, index) => (index % 2 ? [{ ...point, width: widthAt(point), height: 0 }] : []));
  const crossings = new Map([...routes].map(([flow, { points }]) => [flow, lanes(points)]));
  return { width: frame.width, height: frame.height, boxes, crossings };
}

/**
 * Puts boxes in rows below the rest, where dagre would make one tall column of them.
 * @param {Layout} layout
 * @param {Box[]} loose
 */
function addGrid(layout, loose) {
  const width = Math.max(...loose.map((box) => box.width));
  const height = Math.max(...loose.map((box) => box.height));
  // About as wide as a window that shows all of it.
  const room = Math.max(layout.width, 2 * layout.height, Math.sqrt(2 * loose.length * width * height));
  const columns = Math.ceil(room / (width + GAP));
  const top = layout.height > 0 ? layout.height + 2 * GAP : 0;
  loose.forEach((box, index) => {
    const x = (index % columns) * (width + GAP) + width / 2;
    const y = top + Math.floor(index / columns) * (height + GAP) + height / 2;
    Object.assign(box, { x, y, width });
    layout.width = Math.max(layout.width, x + width / 2);
    layout.height = y + height / 2;
  });
}

/**
 * Puts boxes in a column beside the rest. Lanes for all their flows would push the other cards far apart.
 * @param {Layout} layout
 * @param {Box[]} side
 * @param {boolean} isLeft
 */
function addSide(layout, side, isLeft) {
  if (side.length === 0) return;
  const width = Math.max(...side.map((box) => box.width));
  const room = width + 5 * GAP;
  for (const box of isLeft ? [...layout.boxes.values(), ...[...layout.crossings.values()].flat()] : []) box.x += room;
  layout.width += room;
  const step = CARD_HEIGHT + GAP;
  const top = Math.max(0, (layout.height - side.length * step) / 2) + CARD_HEIGHT / 2;
  const x = isLeft ? width / 2 : layout.width - width / 2;
  side.forEach((box, index) => Object.assign(box, { x, y: top + index * step, width }));
  layout.height = Math.max(layout.height, side.length * step);
}

/**
 * @param {Picture} picture
 * @param {(card: Card) => number} widthOf The least that a card needs.
 */
export function layOut({ cards, flows }, widthOf) {
  /** @param {Card} card */
  const heightOf = ({ rows = [] }) => CARD_HEIGHT + (rows.length > 0 ? rows.length * ROW_HEIGHT + 6 : 0);
  const boxes = new Map(cards.map((card) => [card, { x: 0, y: 0, width: widthOf(card), height: heightOf(card) }]));
  const inner = flows.filter(({ from, to }) => !from.isOutside && !to.isOutside);
  const connected = new Set(inner.flatMap(({ from, to }) => [from, to]));
  const layout = layOutConnected({ cards: cards.filter((card) => connected.has(card)), flows: inner }, boxes);
  /** @param {(card: Card) => boolean | undefined} isWanted */
  const boxesOf = (isWanted) => [...boxes].flatMap(([card, box]) => (isWanted(card) ? [box] : []));
  addGrid(layout, boxesOf((card) => !connected.has(card) && !card.isOutside));
  const feeding = new Set(flows.map(({ from }) => from));
  addSide(layout, boxesOf((card) => card.isOutside && feeding.has(card)), true);
  addSide(layout, boxesOf((card) => card.isOutside && !feeding.has(card)), false);
  return layout;
}
