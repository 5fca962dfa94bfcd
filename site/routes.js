// All state is in the address's fragment, so that links and the back button work from a file too.

/** @import {Item, Node} from './project.js' */

export const OVERVIEW_LINK = '#overview=';

/**
 * @param {Item} item
 * @param {{at?: string, column?: string}} place A heading or a column to scroll to.
 */
export function nodeLink(item, place = {}) {
  return `#${new URLSearchParams({ node: item.id, ...place })}`;
}

/**
 * A heading of the page that is shown.
 * @param {string} anchor
 */
export function anchorLink(anchor) {
  const { node } = currentRoute();
  return `#${new URLSearchParams({ ...(node === null ? { overview: '' } : { node }), at: anchor })}`;
}

/**
 * @param {string} selection
 * @param {string[]} opened The groups that were opened, each inside the one before.
 */
export function graphLink(selection = '', opened = []) {
  const selected = selection ? [['select', selection]] : [];
  return `#${new URLSearchParams([...selected, ...opened.map((group) => ['open', group])])}`;
}

/**
 * The graph of a node's columns, with the path of one.
 * @param {Node} node
 * @param {string} [column]
 */
export function columnLink(node, column) {
  return `#${new URLSearchParams({ columns: node.id, ...(column && { column }) })}`;
}

/**
 * The graph of all that flows into and out of the node.
 * @param {Node} node
 */
export function focusLink(node) {
  const [method, name] = node.isAmbiguous ? ['id:', node.id] : [node.kind === 'source' ? 'source:' : '', node.name];
  // A question mark matches the characters that a selection gives a meaning.
  return graphLink(`+${method}${name.replace(/[\s,:+*@/]/gu, '?')}+`);
}

export function currentRoute() {
  // Descriptions that were written for dbt's site link to each other as #!/model/model.shop.orders#columns.
  const [, page, id, anchor] = location.hash.match(/^#!\/(\w+)\/?([^#?]*)[^#]*#?(.*)/) ?? [];
  const linked = page === 'overview' ? 'overview=' : `node=${id}`;
  const route = new URLSearchParams(page ? `${linked}&at=${anchor}` : location.hash.slice(1));
  return {
    node: route.get('node'),
    overview: route.has('overview'),
    columns: route.get('columns'),
    column: route.get('column'),
    at: route.get('at'),
    selection: route.get('select') ?? '',
    opened: route.getAll('open'),
  };
}
