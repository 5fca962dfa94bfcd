// The search box, above its results or else the project's folders.

/** @import {Node, Project} from './project.js' */
import { html, icon } from './dom.js';
import { countOf, moment } from './format.js';
import { formOf, groupBy, healthOf } from './project.js';
import { OVERVIEW_LINK, graphLink, nodeLink } from './routes.js';
import { Search } from './search.js';

const MOST_RESULTS = 60;
/** A larger project starts with only models/ open. A folder is filled when it is first opened. */
const MOST_UNFOLDED = 60;

/** @type {(node: Node, note?: string) => HTMLAnchorElement} */
function entry(node, note) {
  const label = html('span', {}, node.name, note && html('small', {}, note));
  const health = healthOf([node]);
  const mark = health && health !== 'good' && html('i', { class: `dot ${health}` });
  return html('a', { class: 'entry', href: nodeLink(node), title: node.name }, icon(formOf(node)), label, mark);
}

/**
 * @param {Node[]} nodes Their folders agree in the first `level` steps.
 * @param {number} level
 * @param {boolean} unfolded
 * @returns {HTMLElement[]}
 */
function branches(nodes, level, unfolded) {
  const groups = groupBy(nodes, (node) => node.folder.split('/')[level] ?? '');
  const names = [...groups.keys()].filter(Boolean).sort(new Intl.Collator('en', { numeric: true }).compare);
  const folders = names.map((name) => {
    const members = groups.get(name) ?? [];
    const summary = html('summary', {}, html('span', {}, name), html('small', {}, members.length.toLocaleString('en')));
    const folder = html('details', {}, summary);
    const fill = () => folder.append(html('div', {}, branches(members, level + 1, unfolded)));
    folder.addEventListener('toggle', fill, { once: true });
    folder.open = unfolded || (level === 0 && name === 'models');
    return folder;
  });
  return [...folders, ...(groups.get('') ?? []).map((node) => entry(node))];
}

/**
 * The arrows move through the results, Enter opens one, and Escape ends the search.
 * @param {KeyboardEvent} event
 * @param {HTMLInputElement} input
 * @param {HTMLElement} list
 */
function steer(event, input, list) {
  const results = [...list.querySelectorAll('a')];
  const at = results.findIndex((result) => result.classList.contains('chosen'));
  if (event.key === 'Enter') results[at]?.click();
  if (event.key === 'Escape') Object.assign(input, { value: '' }).dispatchEvent(new Event('input'));
  const next = results[at + ({ ArrowDown: 1, ArrowUp: -1 }[event.key] ?? NaN)];
  if (!next) return;
  event.preventDefault();
  results[at].classList.remove('chosen');
  next.classList.add('chosen');
  next.scrollIntoView({ block: 'nearest' });
}

/**
 * @param {Project} project
 * @param {HTMLElement} tree It gives way to the results.
 */
function searchBox(project, tree) {
  const input = html('input', { type: 'search', placeholder: 'Search', 'aria-label': 'Search', spellcheck: 'false' });
  const list = html('nav', { class: 'results', 'aria-label': 'Results', hidden: '' });
  /** @type {Search | undefined} */
  let search;
  input.addEventListener('input', () => {
    tree.hidden = input.value.trim() !== '';
    list.hidden = !tree.hidden;
    const hits = tree.hidden ? (search ??= new Search(project.nodes)).find(input.value) : [];
    const best = hits.slice(0, MOST_RESULTS);
    const results = best.map(({ node, place }) => entry(node, place ? `in ${place}` : node.folder));
    results[0]?.classList.add('chosen');
    list.replaceChildren(html('p', { role: 'status' }, countOf(hits.length, 'result')), ...results);
  });
  input.addEventListener('keydown', (event) => steer(event, input, list));
  addEventListener('keydown', (event) => {
    if (event.key !== '/' || event.target instanceof HTMLInputElement) return;
    event.preventDefault();
    input.select();
    input.focus();
  });
  return [html('div', { class: 'search' }, input, html('kbd', {}, '/')), list];
}

/** @param {Project} project */
export function sidebar(project) {
  const tree = html(
    'nav',
    { class: 'tree', 'aria-label': 'Project' },
    html('a', { class: 'entry', href: graphLink() }, icon('focus'), html('span', {}, 'Lineage')),
    project.overview && html('a', { class: 'entry', href: OVERVIEW_LINK }, icon('seed'), html('span', {}, 'Overview')),
    branches(project.nodes, 0, project.nodes.length <= MOST_UNFOLDED),
  );
  const title = html('span', {}, project.name, html('small', {}, `${project.engine} · ${project.target}`));
  return html(
    'aside',
    {},
    html('a', { class: 'brand', href: graphLink() }, icon('logo'), title),
    searchBox(project, tree),
    tree,
    html('footer', {}, `Made by Flowstone, ${moment(project.generated)}`),
  );
}
