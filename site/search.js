/** @import {Node} from './project.js' */

/** @typedef {{node: Node, place: string}} Hit `place` says where the words were found, if not in the name. */

/**
 * The texts of a node, those that say most about it first.
 * @param {Node} node
 * @returns {{place: string, text: string}[]}
 */
function fieldsOf(node) {
  const columns = node.columns ?? [];
  const fields = [
    ['', node.name],
    ...(node.tags ?? []).map((tag) => [`tag ${tag}`, tag]),
    ...columns.map((column) => [`column ${column.name}`, column.name]),
    ['description', node.description],
    ...columns.map((column) => [`description of ${column.name}`, column.description]),
    ['path', node.path],
    ['code', node.source],
  ];
  return fields.map(([place = '', text = '']) => ({ place, text: text.toLowerCase() }));
}

const PLACES = ['', 'tag', 'column', 'description', 'path', 'code'];

export class Search {
  /** @param {Node[]} nodes */
  constructor(nodes) {
    this.entries = nodes.map((node) => ({ node, fields: fieldsOf(node) }));
  }

  /**
   * The nodes that have every word, the best first.
   * @param {string} query
   * @returns {Hit[]}
   */
  find(query) {
    const words = query.toLowerCase().split(/\s+/).filter(Boolean);
    const hits = [];
    for (const { node, fields } of this.entries) {
      const found = words.flatMap((word) => fields.find((field) => field.text.includes(word)) ?? []);
      if (found.length < words.length) continue;
      const distance = found.reduce((sum, { place }) => sum + PLACES.indexOf(place.split(' ')[0]), 0);
      const place = found.find((field) => field.place)?.place ?? '';
      hits.push({ node, place, distance: distance - (fields[0].text.startsWith(words[0]) ? 0.5 : 0) });
    }
    return hits.sort((a, b) => a.distance - b.distance || a.node.name.length - b.node.name.length);
  }
}
