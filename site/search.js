/** @import {Check, Node} from './project.js' */

/**
 * @typedef {{place: string, text: string, column?: string}} Field `place` is '' for the name.
 * @typedef {{item: Node | Check, place: string, column?: string}} Hit `place` says where the words were found.
 */

/**
 * The texts of an item, those that say most about it first.
 * @param {Node | Check} item
 * @returns {Field[]}
 */
function fieldsOf(item) {
  const { columns = [], tags = [] } = 'subjects' in item ? {} : item;
  const fields = [
    ['', item.name],
    // A source is also known by its table's name, and a model without its version.
    ['', item.kind === 'source' ? item.name.replace(/^[^.]*\./, '') : item.name.replace(/\.v[^.]+$/, '')],
    ...tags.map((tag) => [`tag ${tag}`, tag]),
    ...columns.map(({ name }) => [`column ${name}`, name, name]),
    ['description', item.description],
    ...columns.map(({ name, description }) => [`description of ${name}`, description, name]),
    ['path', item.path],
    ['code', item.source],
  ];
  return fields.map(([place = '', text = '', column]) => ({ place, text: text.toLowerCase(), column }));
}

const PLACES = ['', 'tag', 'column', 'description', 'path', 'code'];
/** Further than any sum of places. */
const FAR = 1000;

export class Search {
  /** @param {(Node | Check)[]} items */
  constructor(items) {
    this.entries = items.map((item) => ({ item, fields: fieldsOf(item) }));
  }

  /**
   * The items that have every word. Those that are named so come first, then those with a column or a tag that is,
   * and tests last.
   * @param {string} query
   * @returns {Hit[]}
   */
  find(query) {
    const whole = query.trim().toLowerCase();
    const words = whole.split(/\s+/);
    const hits = [];
    for (const { item, fields } of this.entries) {
      const found = words.flatMap((word) => fields.find((field) => field.text.includes(word)) ?? []);
      if (found.length < words.length) continue;
      /** @param {Field} field */
      const placeOf = (field) => PLACES.indexOf(field.place.split(' ')[0]);
      const exact = fields.find((field) => field.text === whole && placeOf(field) < PLACES.indexOf('description'));
      const loose = found.reduce((sum, field) => sum + placeOf(field), fields[0].text.startsWith(words[0]) ? 0 : 0.5);
      const distance = exact ? placeOf(exact) : FAR + loose + ('subjects' in item ? FAR : 0);
      const { place, column } = exact ?? found.find((field) => field.place) ?? fields[0];
      hits.push({ item, place, column, distance });
    }
    return hits.sort((a, b) => a.distance - b.distance || a.item.name.length - b.item.name.length);
  }
}
