// Places a picture's cards from left to right, with dagre.

/** @import {Card, Flow, Picture} from './picture.js' */
import * as dagre from '@dagrejs/dagre';

/**
 * @typedef {{x: number, y: number}} Point
 * @typedef {Point & {width: number, height: number}} Box Its point is the centre.
 * @typedef {{width: number, height: number, boxes: Map<Card, Box>, bends: Map<Flow, Point[]>}} Layout
 */

const CARD_HEIGHT = 46;
/** dagre's time grows with the columns that flows cross in all. This many take it some tenths of a second. */
const MOST_CROSSED = 600;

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
 * @param {Picture} picture
 * @param {(card: Card) => number} widthOf
 * @returns {Layout}
 */
export function layOut(picture, widthOf) {
  const skeleton = skeletonOf(picture);
  const graph = new dagre.Graph();
  // The longest path is measured from the last column. Mirrored, it gives the columns that the skeleton was cut for.
  const direction = skeleton ? { rankdir: 'RL', ranker: 'longest-path' } : { rankdir: 'LR' };
  const frame = { ...direction, nodesep: 18, edgesep: 10, ranksep: 52, width: 0, height: 0 };
  graph.setGraph(frame);

  const names = new Map(picture.cards.map((card, position) => [card, `card${position}`]));
  const boxes = new Map(picture.cards.map((card) => [card, { x: 0, y: 0, width: widthOf(card), height: CARD_HEIGHT }]));
  for (const [card, box] of boxes) graph.setNode(names.get(card), box);
  const routes = new Map((skeleton ?? picture.flows).map((flow) => [flow, { points: /** @type {Point[]} */ ([]) }]));
  for (const [{ from, to }, route] of routes) {
    graph.setEdge(names.get(skeleton ? to : from), names.get(skeleton ? from : to), route);
  }
  dagre.layout(graph);

  // A route has a point on each card, and one in each gap and column between them. Only the columns need steering round.
  /** @param {Point[]} points */
  const inColumns = (points) => points.slice(1, -1).filter((_, index) => index % 2 === 1);
  const bends = new Map([...routes].map(([flow, { points }]) => [flow, inColumns(points)]));
  return { width: frame.width, height: frame.height, boxes, bends };
}
