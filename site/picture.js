// What a graph shows: a card for each node or, where those would be too many to read, for each folder.

/** @import {Health, Node} from './project.js' */
import { countOf, duration } from './format.js';
import { formOf, groupBy, healthOf } from './project.js';
import { focusLink, nodeLink } from './routes.js';

/**
 * @typedef {object} Card
 * @property {string} title
 * @property {string} caption
 * @property {string} form Chooses the icon.
 * @property {string} link
 * @property {string} [focus] A second link, to the card's own lineage.
 * @property {string} [colour]
 * @property {Health} [health]
 * @property {boolean} [marked]
 *
 * @typedef {{from: Card, to: Card}} Flow
 * @typedef {{cards: Card[], flows: Flow[]}} Picture
 */

/** Past this many cards, none can be read and the layout takes seconds. */
export const MOST_CARDS = 250;
/** Between folders there is a flow from nearly each to each, so only the largest into each are drawn. */
const FLOWS_INTO_GROUP = 2;

/**
 * @param {Node} node
 * @param {boolean} marked
 * @returns {Card}
 */
function nodeCard(node, marked) {
  const form = formOf(node);
  const caption = node.run ? `${form} · ${duration(node.run.seconds)}` : form;
  const links = { link: nodeLink(node), focus: focusLink(node) };
  return { title: node.name, caption, form, ...links, colour: node.colour, health: healthOf([node]), marked };
}

/**
 * @param {Node[]} nodes
 * @param {Set<Node>} marked
 * @returns {Picture}
 */
export function pictureOfNodes(nodes, marked) {
  const cards = new Map(nodes.map((node) => [node, nodeCard(node, marked.has(node))]));
  /** @type {Flow[]} */
  const flows = [];
  for (const [node, to] of cards) {
    for (const parent of node.parents) {
      const from = cards.get(parent);
      if (from) flows.push({ from, to });
    }
  }
  return { cards: [...cards.values()], flows };
}

/**
 * Splits more than MOST_CARDS nodes into fewer groups than that, and at least two: by the deepest level of folders that
 * allows it, or else into runs of names.
 * @param {Node[]} nodes
 */
export function groupNodes(nodes) {
  const deepest = nodes.reduce((most, node) => Math.max(most, node.folder.split('/').length), 0);
  for (let levels = deepest; levels > 0; levels--) {
    const groups = groupBy(nodes, (node) => node.folder.split('/', levels).join('/'));
    if (groups.size > 1 && groups.size <= MOST_CARDS) return groups;
  }
  const size = Math.max(50, Math.ceil(nodes.length / MOST_CARDS));
  /** @type {Map<string, Node[]>} */
  const runs = new Map();
  for (let first = 0; first < nodes.length; first += size) {
    const run = nodes.slice(first, first + size);
    runs.set(`${runs.size + 1}. ${run[0].name} – ${run[run.length - 1].name}`, run);
  }
  return runs;
}

/**
 * @param {Map<string, Node[]>} groups
 * @param {(group: string) => string} linkOf
 * @returns {Picture}
 */
export function pictureOfGroups(groups, linkOf) {
  /** @type {Map<Node, Card>} */
  const homes = new Map();
  const members = new Map(
    [...groups].map(([name, nodes]) => {
      const [title, caption] = [name.replace(/^models\//, ''), countOf(nodes.length, 'node')];
      /** @type {Card} */
      const card = { title, caption, form: 'folder', link: linkOf(name), health: healthOf(nodes) };
      for (const node of nodes) homes.set(node, card);
      return [card, nodes];
    }),
  );
  const flows = [...members].flatMap(([to, nodes]) => {
    /** @type {Map<Card, number>} */
    const sizes = new Map();
    for (const parent of nodes.flatMap((node) => node.parents)) {
      const from = homes.get(parent);
      if (from && from !== to) sizes.set(from, (sizes.get(from) ?? 0) + 1);
    }
    const largest = [...sizes].sort((a, b) => b[1] - a[1]).slice(0, FLOWS_INTO_GROUP);
    return largest.map(([from]) => ({ from, to }));
  });
  return { cards: [...members.keys()], flows };
}
