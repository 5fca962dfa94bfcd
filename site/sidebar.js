// The search box, above its results or else the project's folders.

/** @import {Check, Node, Project} from './project.js' */
/** @import {Hit} from './search.js' */
import { button, html, icon } from './dom.js';
import { countOf, moment } from './format.js';
import { healthOf } from './health.js';
import { formOf, groupBy } from './project.js';
import { OVERVIEW_LINK, graphLink, nodeLink } from './routes.js';
import { Search } from './search.js';

/** Results are added this many at a time, as the reader comes near the last. */
const RESULTS_AT_ONCE = 60;
/** A larger project starts with only models/ open. A folder is filled when it is first opened. */
const MOST_UNFOLDED = 60;

/** @type {(item: Node | Check, note?: string, column?: string) => HTMLAnchorElement} */
function entry(item, note, column) {
  const label = html('span', {}, item.label, note && html('small', {}, note));
  const health = healthOf([item]);
  const mark = health && health !== 'good' && html('i', { class: `dot ${health}` });
  const href = nodeLink(item, column ? { column } : {});
  return html('a', { class: 'entry', href, title: item.label }, icon(formOf(item)), label, mark);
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
  /** @type {Hit[]} */
  let unshown = [];
  const showMore = () => {
    for (const { item, place, column } of unshown.splice(0, RESULTS_AT_ONCE)) {
      list.append(entry(item, place ? `in ${place}` : 'folder' in item ? item.folder : formOf(item), column));
    }
  };
  input.addEventListener('input', () => {
    tree.hidden = input.value.trim() !== '';
    list.hidden = !tree.hidden;
    unshown = tree.hidden ? (search ??= new Search([...project.byId.values()])).find(input.value) : [];
    list.replaceChildren(html('p', { role: 'status' }, countOf(unshown.length, 'result')));
    showMore();
    list.querySelector('a')?.classList.add('chosen');
  });
  list.addEventListener('scroll', () => list.scrollTop + 2 * list.clientHeight >= list.scrollHeight && showMore());
  input.addEventListener('keydown', (event) => {
    if (list.lastElementChild?.classList.contains('chosen')) showMore();
    steer(event, input, list);
  });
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
  // On a narrow screen, the lists cover the page while they are in use.
  const menu = button('Menu', { class: 'menu', 'aria-expanded': 'false' }, () => unfold(menu.ariaExpanded !== 'true'));
  /** @param {boolean} isOpen */
  const unfold = (isOpen) => (menu.ariaExpanded = String(isOpen));
  const aside = html(
    'aside',
    {},
    html('header', {}, html('a', { class: 'brand', href: graphLink() }, icon('logo'), title), menu),
    searchBox(project, tree),
    tree,
    html('footer', {}, `Flowstone, ${moment(project.generated)}`),
  );
  aside.addEventListener('input', () => unfold(true));
  aside.addEventListener('click', ({ target }) => target instanceof Element && target.closest('a') && unfold(false));
  return aside;
}
