// The opening page: the graph of a selection.

/** @import {Node, Project} from './project.js' */
import { html } from './dom.js';
import { countOf } from './format.js';
import { drawGraph } from './graph.js';
import { MOST_CARDS, groupNodes, pictureOfGroups, pictureOfNodes } from './picture.js';
import { graphLink } from './routes.js';
import { SelectionError, select } from './select.js';

/** @param {string} selection */
function selectionBox(selection) {
  const placeholder = 'Focus on a selection: +orders+, tag:daily, source:raw+2';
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
  /** @type {(nodes: Node[], group: string) => Node[]} */
  const open = (nodes, group) => groupNodes(nodes).get(group) ?? [];
  const nodes = opened.reduce(open, selected);
  if (nodes.length === 0) throw new SelectionError('Nothing matches this selection.');
  const note = countOf(nodes.length, 'node');
  if (nodes.length <= MOST_CARDS) return { note, body: drawGraph(pictureOfNodes(nodes, centres), false) };
  const groups = groupNodes(nodes);
  const picture = pictureOfGroups(groups, (group) => graphLink(selection, [...opened, group]));
  return { note: `${note} in ${groups.size} groups, with the largest flows`, body: drawGraph(picture, false) };
}

/**
 * @param {Project} project
 * @param {string} selection
 * @param {string[]} opened
 */
export function lineagePage(project, selection, opened) {
  const bar = html('header', {}, html('h1', {}, 'Lineage'), selectionBox(selection), trail(selection, opened));
  const page = html('div', { class: 'lineage' }, bar);
  try {
    const { note, body } = contents(project, selection, opened);
    bar.append(html('span', { class: 'note' }, note));
    page.append(body);
  } catch (error) {
    if (!(error instanceof SelectionError)) throw error;
    page.append(html('p', { class: 'nothing', role: 'alert' }, error.message));
  }
  return page;
}
