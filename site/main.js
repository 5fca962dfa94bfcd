/** @import {Project} from './project.js' */
import { button, html } from './dom.js';
import { columnPage, lineagePage } from './lineage_page.js';
import { markdown } from './markdown.js';
import { checkPage, nodePage } from './node_page.js';
import { linkProject } from './project.js';
import { currentRoute } from './routes.js';
import { sidebar } from './sidebar.js';

/** Of the pages that Back finds as they were left. */
const MOST_KEPT = 30;

/**
 * @param {Project} project
 * @returns {[title: string, page: HTMLElement]}
 */
function currentPage(project) {
  const route = currentRoute();
  if (route.overview) return ['Overview', html('article', {}, markdown(project.overview ?? '', project.images))];
  const id = route.node ?? route.columns;
  if (id === null) return ['Lineage', lineagePage(project, route.selection, route.opened)];
  const item = project.byId.get(id);
  if (!item) return ['Not found', html('p', { class: 'nothing', role: 'alert' }, `This project has no ${id}.`)];
  if ('subjects' in item) return [item.label, checkPage(project, item)];
  return [item.label, route.node ? nodePage(project, item) : columnPage(project, item, route.column)];
}

const project = linkProject(JSON.parse(document.getElementById('project')?.textContent ?? ''));
const aside = sidebar(project);
const main = html('main', { tabindex: -1 });

/** @typedef {{title: string, page: HTMLElement, scroll: number, hash: string}} Visit */
/** @type {Map<number, Visit>} By the state of their entries in the browser's history. */
const visits = new Map();
/** @type {Visit | undefined} */
let shown;

function scrollToPlace() {
  const { at, column } = currentRoute();
  const [key, name] = column ? ['data-column', column] : ['data-anchor', at];
  const places = [...main.querySelectorAll(`[${key}]`)];
  const place =
    places.find((each) => each.getAttribute(key) === name) ??
    places.find((each) => each.getAttribute(key)?.toLowerCase() === name?.toLowerCase());
  place?.classList.add('sought');
  place?.scrollIntoView({ block: column ? 'center' : 'start' });
}

function show() {
  if (shown) shown.scroll = main.scrollTop;
  const earlier = visits.get(history.state);
  if (earlier?.hash === location.hash) {
    shown = earlier;
  } else {
    const [title, page] = currentPage(project);
    shown = { title, page, scroll: 0, hash: location.hash };
    history.replaceState(Math.random(), '');
    visits.set(history.state, shown);
    for (const key of [...visits.keys()].slice(0, -MOST_KEPT)) visits.delete(key);
  }
  document.title = `${shown.title} · ${project.name}`;
  main.replaceChildren(shown.page);
  main.scrollTo(0, shown.scroll);
  if (shown !== earlier) scrollToPlace();
  main.focus({ preventScroll: true });
  for (const link of aside.querySelectorAll('a')) link.ariaCurrent = link.hash === location.hash ? 'page' : null;
}

const skip = button('Skip to the page', { class: 'skip' }, () => main.focus());
document.body.append(skip, aside, main);
addEventListener('hashchange', show);
show();
