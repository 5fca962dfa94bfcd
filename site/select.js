// The graph's selection box: the operators and the commonest methods of `--select`.

/** @import {Node} from './project.js' */
import { reach } from './project.js';

export class SelectionError extends Error {}

/**
 * Each gives the texts of a node that its value may match.
 * @type {Map<string, (node: Node) => (string | undefined)[]>}
 */
const METHODS = new Map([
  ['fqn', (node) => [node.name, node.name.replace(/\.v[^.]+$/, ''), ...node.folder.split('/')]],
  ['tag', (node) => node.tags ?? []],
  ['source', (node) => (node.kind === 'source' ? [node.name, node.name.split('.')[0]] : [])],
  ['exposure', (node) => (node.kind === 'exposure' ? [node.name] : [])],
  ['path', (node) => node.path.split('/').map((_, end, steps) => steps.slice(0, end + 1).join('/'))],
  ['id', (node) => [node.id]],
  ['package', (node) => [node.package]],
  ['resource_type', (node) => [node.kind]],
  ['config.materialized', (node) => [node.materialized]],
]);

/** @param {string} glob */
function patternOf(glob) {
  const escaped = glob.replace(/\/$/, '').replace(/[.+^${}()|[\]\\]/g, '\\$&');
  return new RegExp(`^${escaped.replace(/\*+/g, '.*').replaceAll('?', '.')}$`, 'su');
}

/**
 * @param {Node[]} nodes
 * @param {string} term
 */
function selectTerm(nodes, term) {
  const [, at, up, named, value, down] = term.match(/^(@)?(?:(\d*)\+)?(?:([\w.]+):)?(.*?)(?:\+(\d*))?$/s) ?? [];
  const method = METHODS.get(named ?? (value.includes('/') ? 'path' : 'fqn'));
  if (!method) throw new SelectionError(`This page has no method '${named}', only ${[...METHODS.keys()].join(', ')}.`);
  const pattern = patternOf(value);
  const matched = nodes.filter((node) => method(node).some((text) => text !== undefined && pattern.test(text)));
  /** @param {string | undefined} steps */
  const depth = (steps) => (steps === undefined ? 0 : steps === '' ? Infinity : Number(steps));
  const below = reach(matched, (node) => node.children, at ? Infinity : depth(down));
  const above = reach(at ? below : matched, (node) => node.parents, at ? Infinity : depth(up));
  return { matched, all: new Set([...above, ...below]) };
}

/**
 * Words are united, and the terms of a word are intersected.
 * @param {Node[]} nodes
 * @param {string} selection
 * @returns {{selected: Node[], centres: Set<Node>}} The centres are those from which a `+` or `@` spread.
 */
export function select(nodes, selection) {
  const words = selection.split(/\s+/).filter(Boolean);
  const results = words.map((word) => word.split(',').map((term) => selectTerm(nodes, term)));
  /** @param {Node} node */
  const isSelected = (node) => results.some((terms) => terms.every((term) => term.all.has(node)));
  return {
    selected: words.length === 0 ? nodes : nodes.filter(isSelected),
    centres: new Set(results.flat().flatMap(({ matched, all }) => (all.size > matched.length ? matched : []))),
  };
}
