// The page of one node, test or hook.

/** @import {Child} from './dom.js' */
/** @import {Check, Item, Node, Project} from './project.js' */
import { codeTabs } from './code.js';
import { badge, html, icon } from './dom.js';
import { drawGraph } from './graph.js';
import { healthOfOutcome } from './health.js';
import { markdown } from './markdown.js';
import { outcomes, testBadge } from './outcomes.js';
import { pictureOfNodes } from './picture.js';
import { columnNamed, formOf, groupBy } from './project.js';
import { anchorLink, columnLink, focusLink, graphLink, nodeLink } from './routes.js';

/** Of parents, and of children, in the page's own graph. With more, all are also listed. */
const MOST_NEIGHBOURS = 7;

/** @type {(title: string, body: Child | Child[], aside?: Child) => HTMLElement} */
function section(title, body, aside) {
  const anchor = title.toLowerCase();
  const header = html('header', {}, html('h2', {}, html('a', { href: anchorLink(anchor) }, title)), aside);
  return html('section', { 'aria-label': title, 'data-anchor': anchor }, header, body);
}

/** @type {(cells: (Child | Child[])[], column?: string) => HTMLElement} */
const row = (cells, column) => html('tr', { 'data-column': column }, cells.map((cell) => html('td', {}, cell)));

/** @type {(titles: string[], rows: HTMLElement[]) => HTMLElement} */
function table(titles, rows) {
  const head = html('tr', {}, titles.map((title) => html('th', {}, title)));
  return html('div', { class: 'panel' }, html('table', {}, html('thead', {}, head), html('tbody', {}, rows)));
}

/** @type {(item: Node | Check, ...more: (Child | Child[])[]) => HTMLElement} */
function heading(item, ...more) {
  return html(
    'header',
    { class: 'heading' },
    html('p', { class: 'path' }, item.path),
    html('h1', {}, icon(formOf(item)), item.label),
    html('p', {}, badge(formOf(item)), ...more),
  );
}

/** @param {Node} node */
function lineage(node) {
  const near = new Set([...node.parents.slice(0, MOST_NEIGHBOURS), node, ...node.children.slice(0, MOST_NEIGHBOURS)]);
  /** @type {(title: string, nodes: Node[]) => Child} */
  const list = (title, nodes) =>
    nodes.length > MOST_NEIGHBOURS &&
    html(
      'details',
      { class: 'neighbours' },
      html('summary', {}, `All ${nodes.length} ${title}`),
      nodes.map((each) => html('a', { class: 'badge', href: nodeLink(each) }, each.label)),
    );
  const graph = html('div', { class: 'panel' }, drawGraph(pictureOfNodes([...near], new Set([node])), true));
  const whole = html('a', { href: focusLink(node) }, 'Whole lineage →');
  return section('Lineage', [graph, list('parents', node.parents), list('children', node.children)], whole);
}

/** @type {(node: Node, project: Project) => Child} */
function columns(node, { images }) {
  const tests = groupBy(node.tests, ({ column }) => (column && columnNamed(node, column)?.name) ?? '');
  const drifted = node.verify?.status === 'drift' ? Object.keys(node.verify.different_columns ?? {}) : [];
  /** @param {Check} test */
  const link = (test) => {
    const health = healthOfOutcome(test.run, test.subjects) ?? '';
    return html('a', { class: `badge ${health}`, href: nodeLink(test) }, kindOf(test));
  };
  const rows = node.columns?.map(({ name, type, description }) => {
    const path = html('a', { class: 'name', href: columnLink(node, name), title: 'Its path' }, html('code', {}, name));
    const marks = [...(tests.get(name) ?? []).map(link), drifted.includes(name) && badge('drifted', 'bad')];
    const prose = description && markdown(description, images);
    return row([path, html('code', { class: 'type' }, type), prose, marks], name);
  });
  const graph = html('a', { href: columnLink(node) }, 'Column lineage →');
  return rows && section('Columns', table(['Name', 'Type', 'Description', 'Tests'], rows), graph);
}

/** @param {Check} test */
const kindOf = (test) => test.test ?? (test.kind === 'test' ? 'singular' : formOf(test));

/** @param {Node} node */
function tests(node) {
  const rows = node.tests.map((test) => {
    const link = html('a', { class: 'test', href: nodeLink(test) }, test.name);
    return row([link, kindOf(test), html('code', {}, test.column), testBadge(test)]);
  });
  return rows.length > 0 && section('Tests', table(['Name', 'Kind', 'Column', 'Last result'], rows));
}

/** @param {Item} item */
function code({ source, compiled, run }) {
  /** @type {[string, string][]} */
  const texts = [];
  if (run?.sql) texts.push(['As it ran', run.sql]);
  if (source) texts.push(['Source', source]);
  if (compiled && compiled !== run?.sql) texts.push(['Compiled', compiled]);
  return texts.length > 0 && section('Code', codeTabs(texts));
}

/** @param {Node} node */
function details(node) {
  const rows = Object.entries({ id: node.id, package: node.package, ...node.details }).flatMap(([key, value]) => [
    html('dt', {}, key.replaceAll('_', ' ')),
    html('dd', {}, /^https?:\/\//.test(value) ? html('a', { href: value, rel: 'noreferrer' }, value) : value),
  ]);
  return section('Details', html('dl', { class: 'details panel' }, rows));
}

/**
 * @param {Project} project
 * @param {Node} node
 */
export function nodePage(project, node) {
  const description = node.description && markdown(node.description, project.images);
  const tags = (node.tags ?? []).map((tag) => html('a', { class: 'badge', href: graphLink(`tag:${tag}`) }, `#${tag}`));
  const top = heading(node, tags, node.relation && html('code', {}, node.relation));
  const parts = [lineage(node), columns(node, project), tests(node), code(node), details(node)];
  return html('article', {}, top, description, outcomes(project, node), parts);
}

/**
 * @param {Project} project
 * @param {Check} check
 */
export function checkPage(project, check) {
  const { column, description } = check;
  const subjects = check.subjects.map((subject) => {
    const href = nodeLink(subject, column ? { column } : {});
    return html('a', { class: 'badge subject', href }, column ? `${subject.label}.${column}` : subject.label);
  });
  const parts = [description && markdown(description, project.images), ...outcomes(project, check), code(check)];
  return html('article', {}, heading(check, check.test && badge(check.test), subjects), parts);
}
