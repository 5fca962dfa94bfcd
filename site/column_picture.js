// The graph of a column's path: the columns whose values reach it, and all that it affects.

/** @import {Card, Flow, Picture, Row} from './picture.js' */
/** @import {Column, Lineage, Node, Project} from './project.js' */
import { MOST_CARDS, nodeCard } from './picture.js';
import { columnNamed, reach } from './project.js';
import { columnLink } from './routes.js';

/** Of a card. The page's list has all the columns of the node in the middle. */
const MOST_ROWS = 24;

/**
 * @typedef {{node: Node, column?: Column}} Place With no column, the node's rows.
 * @typedef {{from: Place, to: Place, roles?: string}} Link With roles, no value passes along it.
 */

/** The links between a project's columns, found as they are asked for. Each place is one object. */
class Links {
  /** @type {Map<Node | Column, Place>} */
  #places = new Map();
  /** @type {Map<Place, Link[]>} */
  #into = new Map();

  /** @param {Project} project */
  constructor(project) {
    this.nodes = project.nodes;
  }

  /** @type {(node: Node, column?: Column) => Place} */
  place(node, column) {
    const place = this.#places.get(column ?? node) ?? { node, column };
    this.#places.set(column ?? node, place);
    return place;
  }

  /** @param {Place} to */
  into(to) {
    const found = this.#into.get(to) ?? (lineageOf(to)?.inputs ?? []).map(([position, name, roles]) => {
      const node = this.nodes[position];
      return { from: this.place(node, columnNamed(node, name)), to, roles };
    });
    this.#into.set(to, found);
    return found;
  }

  /**
   * @param {Place} from
   * @returns {Link[]}
   */
  outOf(from) {
    return from.node.children.flatMap((child) => {
      const places = [...(child.columns ?? []), undefined].map((column) => this.place(child, column));
      const links = places.flatMap((place) => this.into(place)).filter((link) => link.from === from);
      const isUnknown = !child.lineage && !child.columns?.some((column) => column.lineage);
      if (child.kind === 'exposure') return [{ from, to: this.place(child) }];
      const mayRead = isUnknown || places.some((place) => lineageOf(place)?.untraced);
      return mayRead ? [...links, { from, to: this.place(child), roles: 'not traced' }] : links;
    });
  }
}

/** @type {(place: Place) => Lineage | undefined} */
const lineageOf = ({ node, column }) => (column ?? node).lineage;

/**
 * @param {Project} project
 * @param {Node} node
 * @param {Column} column
 * @returns {{path: Link[], deciders: Link[], above: Place[]}} `deciders` only filter, join, group or sort on the way.
 */
export function pathOf(project, node, column) {
  const links = new Links(project);
  const start = links.place(node, column);
  /** @param {Link[]} all */
  const ofValues = (all) => all.filter((link) => !link.roles);
  const above = [...reach([start], (place) => ofValues(links.into(place)).map((link) => link.from))];
  const below = [...reach([start], (place) => links.outOf(place).flatMap(({ to }) => (to.column ? [to] : [])))];
  const feeding = above.flatMap((place) => ofValues(links.into(place)));
  const path = [...feeding, ...below.flatMap((place) => links.outOf(place))];
  const wholes = new Set(above.map((place) => links.place(place.node)));
  const deciders = [...above, ...wholes].flatMap((place) => links.into(place)).filter((link) => link.roles);
  return { path, deciders, above };
}

/**
 * @param {Node} node
 * @param {Column | undefined} chosen
 * @param {Link[]} path The nearest links first.
 * @returns {Picture & {isCut: boolean}}
 */
export function pictureOfColumns(node, chosen, path) {
  /** @type {Map<Node, Set<Column>>} */
  const onPath = new Map([[node, new Set(chosen && [chosen])]]);
  let isCut = false;
  for (const place of path.flatMap(({ from, to }) => [from, to])) {
    if (!onPath.has(place.node) && onPath.size < MOST_CARDS) onPath.set(place.node, new Set());
    if (place.column) onPath.get(place.node)?.add(place.column);
    isCut ||= !onPath.has(place.node);
  }

  /** @type {Map<Column, Row>} */
  const rows = new Map();
  /** @type {(each: Node, columns: Set<Column>) => Card} */
  const cardOf = (each, columns) => {
    const all = (each.columns ?? []).filter((column) => each === node || columns.has(column));
    const shown = all.filter((column, index) => index < MOST_ROWS || column === chosen);
    for (const column of shown) {
      const untraced = column.lineage?.untraced;
      const style = column === chosen ? 'chosen' : untraced ? 'untraced' : columns.has(column) ? 'on-path' : undefined;
      const hint = untraced ? `Not traced: ${untraced}` : column.type;
      rows.set(column, { title: column.name, link: columnLink(each, column.name), hint, style });
    }
    /** @type {Row} */
    const rest = { title: `${all.length - shown.length} more`, link: each === node ? undefined : columnLink(each) };
    for (const column of all) rows.set(column, rows.get(column) ?? rest);
    return { ...nodeCard(each, each === node), rows: [...new Set(all.map((column) => rows.get(column) ?? rest))] };
  };
  const cards = new Map([...onPath].map(([each, columns]) => [each, cardOf(each, columns)]));

  /** @type {Map<string, Required<Flow>>} */
  const flows = new Map();
  for (const { from, to, roles } of path) {
    const [source, target] = [cards.get(from.node), cards.get(to.node)];
    if (!source || !target || source === target) continue;
    const key = `${from.node.id}\n${to.node.id}`;
    const flow = flows.get(key) ?? { from: source, to: target, strands: [] };
    flows.set(key, flow);
    flow.strands.push({ from: from.column && rows.get(from.column), to: to.column && rows.get(to.column), roles });
  }
  return { cards: [...cards.values()], flows: [...flows.values()], isCut };
}
