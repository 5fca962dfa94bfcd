/** @import {Project} from './project.js' */
import { html } from './dom.js';
import { lineagePage } from './lineage_page.js';
import { markdown } from './markdown.js';
import { nodePage } from './node_page.js';
import { linkProject } from './project.js';
import { currentRoute } from './routes.js';
import { sidebar } from './sidebar.js';

/**
 * @param {Project} project
 * @returns {[title: string, page: HTMLElement]}
 */
function currentPage(project) {
  const route = currentRoute();
  if (route.overview) return ['Overview', html('article', {}, markdown(project.overview ?? '', project.images))];
  if (route.node === null) return ['Lineage', lineagePage(project, route.selection, route.opened)];
  const node = project.byId.get(route.node);
  if (node) return [node.name, nodePage(project, node)];
  return ['Not found', html('p', { class: 'nothing', role: 'alert' }, `This project has no ${route.node}.`)];
}

const project = linkProject(JSON.parse(document.getElementById('project')?.textContent ?? ''));
const aside = sidebar(project);
const main = html('main');

function show() {
  const [title, page] = currentPage(project);
  document.title = `${title} · ${project.name}`;
  main.replaceChildren(page);
  main.scrollTo(0, 0);
  for (const link of aside.querySelectorAll('a')) link.ariaCurrent = link.hash === location.hash ? 'page' : null;
}

document.body.append(aside, main);
addEventListener('hashchange', show);
show();
