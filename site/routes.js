// All state is in the address's fragment, so that links and the back button work from a file too.

/** @import {Node} from './project.js' */

export const OVERVIEW_LINK = '#overview=';

/** @param {Node} node */
export function nodeLink(node) {
  return `#${new URLSearchParams({ node: node.id })}`;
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
 * The graph of all that flows into and out of the node.
 * @param {Node} node
 */
export function focusLink(node) {
  // A question mark matches the characters that a selection gives a meaning.
  const name = node.name.replace(/[\s,:+*@/]/gu, '?');
  return graphLink(`+${node.kind === 'source' ? 'source:' : ''}${name}+`);
}

export function currentRoute() {
  const route = new URLSearchParams(location.hash.slice(1));
  // Descriptions that were written for dbt's site link to each other as #!/model/model.shop.orders.
  const linked = location.hash.match(/^#!\/\w+\/([^#?]+)/);
  return {
    node: linked?.[1] ?? route.get('node'),
    overview: route.has('overview'),
    selection: route.get('select') ?? '',
    opened: route.getAll('open'),
  };
}
