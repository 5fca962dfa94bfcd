// The pages that are a graph: that of a selection, which opens the site, and that of a node's columns.

/** @import {Node, Project} from './project.js' */
import { pathOf, pictureOfColumns } from './column_picture.js';
import { html } from './dom.js';
import { countOf } from './format.js';
import { drawGraph } from './graph.js';
import { MOST_CARDS, addNeighbours, groupNodes, pictureOfGroups, pictureOfNodes } from './picture.js';
import { columnNamed } from './project.js';
import { columnLink, graphLink, nodeLink } from './routes.js';
import { SelectionError, select } from './select.js';
import { troublePanel } from './troubles.js';

/** @param {string} selection */
function selectionBox(selection) {
  const placeholder = 'Select: +orders+, tag:daily, column:orders.amount';
  const input = html('input', { value: selection, placeholder, spellcheck: 'false', 'aria-label': 'Selection' });
  input.addEventListener('keydown', (event) => {
    if (event.key === 'Enter') location.hash = graphLink(input.value.trim());
  });
  return input;
}

/**
 * @param {string} selection
 * @param {string[]} opened
 */
function trail(selection, opened) {
  const steps = [
    html('a', { href: graphLink() }, 'Whole project'),
    ...(selection ? [html('a', { href: graphLink(selection) }, selection)] : []),
    ...opened.map((group, index) => html('a', { href: graphLink(selection, opened.slice(0, index + 1)) }, group)),
  ];
  return steps.length > 1 && html('nav', { class: 'trail' }, steps);
}

/**
 * @param {Project} project
 * @param {string} selection
 * @param {string[]} opened
 * @returns {{note: string, body: HTMLElement}}
 */
function contents(project, selection, opened) {
  const { selected, centres } = select(project.nodes, selection);
  let nodes = selected;
  const others = opened.flatMap((group, level) => {
    const groups = groupNodes(nodes);
    nodes = groups.get(group) ?? [];
    groups.delete(group);
    return [...groups].map(([name, members]) => {
      return { name, nodes: members, link: graphLink(selection, [...opened.slice(0, level), name]) };
    });
  });
  if (nodes.length === 0) throw new SelectionError('Nothing matches this selection.');
  const groups = nodes.length > MOST_CARDS && groupNodes(nodes);
  const grouped = groups && pictureOfGroups(groups, (group) => graphLink(selection, [...opened, group]));
  const picture = grouped || pictureOfNodes(nodes, centres);
  const how = grouped ? ` in ${picture.cards.length} groups${grouped.isThinned ? ', with the largest flows' : ''}` : '';
  addNeighbours(picture, others);
  return { note: countOf(nodes.length, 'node') + how, body: drawGraph(picture, false) };
}

/**
 * @param {Project} project
 * @param {string} selection
 * @param {string[]} opened
 */
export function lineagePage(project, selection, opened) {
  const [, text] = selection.match(/^\+?column:(.*?)\+?$/s) ?? [];
  for (const node of text ? project.nodes : []) {
    const column = text.startsWith(`${node.name}.`) && columnNamed(node, text.slice(node.name.length + 1));
    if (column) return columnPage(project, node, column.name);
  }
  const bar = html('header', {}, html('h1', {}, 'Lineage'), selectionBox(selection), trail(selection, opened));
  const page = html('div', { class: 'lineage' }, !selection && opened.length === 0 && troublePanel(project), bar);
  try {
    if (text !== undefined) throw new SelectionError(`There is no column ${text}. Name one as orders.amount.`);
    const { note, body } = contents(project, selection, opened);
    bar.append(html('span', { class: 'note' }, note));
    page.append(body);
  } catch (error) {
    if (!(error instanceof SelectionError)) throw error;
    page.append(html('p', { class: 'nothing', role: 'alert' }, error.message));
  }
  return page;
}

/**
 * What the graph of a column's path cannot draw.
 * @param {ReturnType<typeof pathOf>} path
 */
function pathNotes({ above, deciders }) {
  /** @type {(title: string, items: (HTMLElement | string)[]) => HTMLElement | false} */
  const note = (title, items) =>
    items.length > 0 && html('p', { class: 'links' }, html('b', {}, title), items.map((one) => html('span', {}, one)));
  const untraced = above.flatMap(({ node, column }) => {
    return column?.lineage?.untraced ? [`${node.label}.${column.name}: ${column.lineage.untraced}`] : [];
  });
  const outside = new Set(above.flatMap(({ column }) => column?.lineage?.outside ?? []));
  const links = new Map(
    deciders.map(({ from: { node, column }, roles }) => {
      const text = `${node.label}${column ? `.${column.name}` : ''} (${roles})`;
      return [text, html('a', { href: columnLink(node, column?.name) }, text)];
    }),
  );
  const notes = [
    note('Not traced:', untraced),
    note('From outside the project:', [...outside]),
    note('These only filter, join, group or sort on the way:', [...links.values()]),
  ];
  return notes.some(Boolean) && html('footer', {}, notes);
}

/**
 * @param {Project} project
 * @param {Node} node
 * @param {string | null} name The column whose path is shown.
 */
export function columnPage(project, node, name) {
  const chosen = name === null ? undefined : columnNamed(node, name);
  const options = (node.columns ?? []).map((column) => new Option(column.name, column.name, false, column === chosen));
  const list = html('select', { 'aria-label': 'Column' }, new Option('Choose a column', ''), options);
  list.addEventListener('change', () => (location.hash = columnLink(node, list.value)));
  const found = chosen && pathOf(project, node, chosen);
  const picture = pictureOfColumns(node, chosen, found?.path ?? []);
  const note =
    chosen && !chosen.lineage
      ? 'This column was not traced.'
      : picture.isCut
        ? `The nearest ${MOST_CARDS} nodes. \`flowstone lineage\` prints all.`
        : 'A dashed arrow carries no value.';
  const steps = [html('a', { href: graphLink() }, 'Whole project'), html('a', { href: nodeLink(node) }, node.label)];
  const parts = [html('nav', { class: 'trail' }, steps), list, chosen && html('span', { class: 'note' }, note)];
  const bar = html('header', {}, html('h1', {}, 'Columns'), parts);
  return html('div', { class: 'lineage' }, bar, drawGraph(picture, false), found && pathNotes(found));
}
