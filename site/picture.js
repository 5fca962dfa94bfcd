// What a graph shows: a card for each node or, where those would be too many to read, for each folder.

/** @import {Health} from './health.js' */
/** @import {Node} from './project.js' */
import { countOf, duration } from './format.js';
import { healthOf } from './health.js';
import { formOf, groupBy } from './project.js';
import { columnLink, focusLink, nodeLink } from './routes.js';

/**
 * @typedef {{title: string, link?: string, hint?: string, style?: 'chosen' | 'on-path' | 'untraced'}} Row
 *
 * @typedef {object} Card
 * @property {string} title
 * @property {string} caption
 * @property {string} form Chooses the icon.
 * @property {string} link
 * @property {string} [focus] A link to the card's own lineage.
 * @property {string} [columns] A link to the graph of its columns.
 * @property {string} [colour]
 * @property {Health} [health]
 * @property {boolean} [marked]
 * @property {boolean} [isOutside] Whether it is only a neighbour of what is shown.
 * @property {Row[]} [rows] Columns, below the title.
 *
 * @typedef {{from?: Row, to?: Row, roles?: string}} Strand An arrow. With roles, no value passes along it.
 * @typedef {{from: Card, to: Card, strands?: Strand[]}} Flow Two cards have one at most.
 * @typedef {{cards: Card[], flows: Flow[]}} Picture
 */

/** Past this many cards, a reader loses the way, and the layout takes seconds. */
export const MOST_CARDS = 150;
/** A folder is split into its own folders while the groups stay this few. */
const FEW_GROUPS = 40;
/** Between folders there can be a flow from each to each. Past this many, only the largest into each are drawn. */
const MOST_GROUP_FLOWS = 100;
const FLOWS_INTO_GROUP = 2;

/**
 * @param {Node} node
 * @param {boolean} marked
 * @returns {Card}
 */
export function nodeCard(node, marked) {
  const { run, colour, label: title } = node;
  const form = formOf(node);
  const status = run?.age === undefined ? run?.status : run.status === 'pass' ? 'fresh' : 'stale';
  const outcome = run && (status === 'success' ? duration(run.seconds) : status);
  const caption = outcome ? `${form} · ${run.edited ? 'edited' : outcome}` : form;
  const links = { link: nodeLink(node), focus: focusLink(node), columns: node.columns && columnLink(node) };
  return { title, caption, form, ...links, colour, health: healthOf([node]), marked };
}

/** @type {(name: string, nodes: Node[], link: string) => Card} */
function groupCard(name, nodes, link) {
  const caption = countOf(nodes.length, 'node');
  return { title: name.replace(/^models\//, ''), caption, form: 'folder', link, health: healthOf(nodes) };
}

/**
 * The flows between the cards of nodes, with how many of the nodes' own each stands for.
 * @param {Map<Node, Card>} from
 * @param {Map<Node, Card>} to
 */
function flowsBetween(from, to) {
  /** @type {Map<Card, Map<Card, number>>} */
  const sizes = new Map([...to.values()].map((card) => [card, new Map()]));
  for (const [node, card] of to) {
    const into = sizes.get(card);
    for (const parent of node.parents) {
      const source = from.get(parent);
      if (source && source !== card) into?.set(source, (into.get(source) ?? 0) + 1);
    }
  }
  return [...sizes].map(([card, into]) => [...into].map(([source, size]) => ({ from: source, to: card, size })));
}

/**
 * @param {Node[]} nodes
 * @param {Set<Node>} marked
 * @returns {Picture & {homes: Map<Node, Card>}}
 */
export function pictureOfNodes(nodes, marked) {
  const homes = new Map(nodes.map((node) => [node, nodeCard(node, marked.has(node))]));
  return { cards: [...homes.values()], flows: flowsBetween(homes, homes).flat(), homes };
}

/**
 * Splits more than MOST_CARDS nodes into no more groups than that, and at least two: by their folders, the largest
 * first, or else into runs of names.
 * @param {Node[]} nodes
 */
export function groupNodes(nodes) {
  let groups = new Map([['', nodes]]);
  const deepest = nodes.reduce((most, node) => Math.max(most, node.folder.split('/').length), 0);
  for (let levels = 1; levels <= deepest; levels++) {
    for (const [name, members] of [...groups].sort((a, b) => b[1].length - a[1].length)) {
      if (name.split('/').filter(Boolean).length < levels - 1) continue;
      const parts = groupBy(members, (node) => node.folder.split('/', levels).join('/'));
      const most = members.length > nodes.length / 2 ? MOST_CARDS : FEW_GROUPS;
      if (parts.size > 1 && groups.size + parts.size - 1 > most) continue;
      groups.delete(name);
      groups = new Map([...groups, ...parts]);
    }
  }
  if (groups.size > 1) return groups;
  const size = Math.max(50, Math.ceil(nodes.length / FEW_GROUPS));
  const byFolder = [...nodes].sort((a, b) => a.folder.localeCompare(b.folder, 'en', { numeric: true }));
  /** @type {Map<string, Node[]>} */
  const runs = new Map();
  for (let first = 0; first < nodes.length; first += size) {
    const run = byFolder.slice(first, first + size);
    runs.set(`${runs.size + 1}. ${run[0].name} – ${run[run.length - 1].name}`, run);
  }
  return runs;
}

/**
 * @param {Map<string, Node[]>} groups
 * @param {(group: string) => string} linkOf
 * @returns {Picture & {homes: Map<Node, Card>, isThinned: boolean}}
 */
export function pictureOfGroups(groups, linkOf) {
  /** @type {Map<Node, Card>} */
  const homes = new Map();
  for (const [name, nodes] of groups) {
    const card = groupCard(name, nodes, linkOf(name));
    for (const node of nodes) homes.set(node, card);
  }
  const all = flowsBetween(homes, homes);
  const isThinned = all.flat().length > MOST_GROUP_FLOWS;
  const most = isThinned ? FLOWS_INTO_GROUP : Infinity;
  const flows = all.flatMap((into) => into.sort((a, b) => b.size - a.size).slice(0, most));
  return { cards: [...new Set(homes.values())], flows, homes, isThinned };
}

/**
 * Adds the groups that an opened one reads, and those that read it. One that does both has a card on each side.
 * @param {Picture & {homes: Map<Node, Card>}} picture
 * @param {{name: string, nodes: Node[], link: string}[]} others
 */
export function addNeighbours({ cards, flows, homes }, others) {
  for (const isAbove of [true, false]) {
    /** @type {Map<Node, Card>} */
    const outside = new Map();
    for (const { name, nodes, link } of others) {
      const near = nodes.filter((node) => (isAbove ? node.children : node.parents).some((each) => homes.has(each)));
      if (near.length === 0) continue;
      const group = { ...groupCard(name, near, link), caption: `${near.length} of ${countOf(nodes.length, 'node')}` };
      const card = { ...(near.length === 1 ? nodeCard(near[0], false) : group), isOutside: true };
      cards.push(card);
      for (const node of near) outside.set(node, card);
    }
    for (const into of isAbove ? flowsBetween(outside, homes) : flowsBetween(homes, outside)) flows.push(...into);
  }
}
