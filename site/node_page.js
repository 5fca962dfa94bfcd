// The page of one model, source, seed, snapshot or exposure.

/** @import {Child} from './dom.js' */
/** @import {Node, Project, Run, Test} from './project.js' */
import { codeTabs } from './code.js';
import { html, icon } from './dom.js';
import { countOf, duration, moment } from './format.js';
import { drawGraph } from './graph.js';
import { markdown } from './markdown.js';
import { pictureOfNodes } from './picture.js';
import { formOf, groupBy, healthOfStatus } from './project.js';
import { focusLink, graphLink, nodeLink } from './routes.js';

/** Of parents, and of children, in the page's own graph. With more, all are also listed. */
const MOST_NEIGHBOURS = 7;

/** @type {(title: string, body: Child | Child[], aside?: Child) => HTMLElement} */
const section = (title, body, aside) =>
  html('section', { 'aria-label': title }, html('header', {}, html('h2', {}, title), aside), body);

/** @type {(text: string, status?: string) => HTMLElement} */
const badge = (text, status) => html('span', { class: `badge ${status ? healthOfStatus(status) : ''}` }, text);

/** @type {(titles: string[], rows: (Child | Child[])[][]) => HTMLElement} */
function table(titles, rows) {
  const head = html('tr', {}, titles.map((title) => html('th', {}, title)));
  const body = rows.map((cells) => html('tr', {}, cells.map((cell) => html('td', {}, cell))));
  return html('div', { class: 'panel' }, html('table', {}, html('thead', {}, head), html('tbody', {}, body)));
}

/** @type {(title: string, value: string, note: string, status?: string) => HTMLElement} */
function fact(title, value, note, status) {
  const figure = html('strong', { class: status && healthOfStatus(status) }, value);
  const attributes = { class: 'fact panel', role: 'group', 'aria-label': title };
  return html('div', attributes, html('h3', {}, title), figure, html('small', {}, note));
}

/** @param {Run} run */
function runFacts(run) {
  const { status, rows, seconds, at } = run;
  const written = rows === undefined ? [] : [fact('Rows written', rows.toLocaleString('en'), 'by the last run')];
  return [fact('Last run', status, moment(at), status), ...written, fact('Time', duration(seconds), 'of the last run')];
}

/** @param {Test[]} tests */
function testFact(tests) {
  const statuses = tests.flatMap((test) => (test.run ? [test.run.status] : []));
  if (statuses.length === 0) return fact('Tests', String(tests.length), 'not run yet');
  const others = statuses.filter((status) => status !== 'pass');
  const worst = others.find((status) => status !== 'warn') ?? others[0] ?? 'pass';
  return fact('Tests', `${statuses.length - others.length} of ${tests.length}`, 'passed', worst);
}

/** @type {(node: Node, project: Project) => Child} */
function verifyFact({ verify }, { verified }) {
  if (!verify || !verified) return undefined;
  const kinds = /** @type {const} */ (['missing', 'extra', 'different', 'pending']).filter((kind) => verify[kind]);
  const counts = kinds.map((kind) => `${verify[kind]?.toLocaleString('en')} ${kind}`).join(', ');
  return fact('Last verify', verify.status, [counts, moment(verified)].filter(Boolean).join('\n'), verify.status);
}

/** @type {(node: Node, project: Project) => Child[]} */
function outcomes(node, project) {
  const { run, tests, verify } = node;
  const facts = [...(run ? runFacts(run) : []), tests && testFact(tests), verifyFact(node, project)];
  const problems = [run?.message, verify?.reason].map((text) => text && html('pre', { class: 'problem' }, text));
  return [facts.some(Boolean) && html('div', { class: 'facts' }, facts), ...problems];
}

/** @param {Node} node */
function heading(node) {
  const tags = (node.tags ?? []).map((tag) => html('a', { class: 'badge', href: graphLink(`tag:${tag}`) }, `#${tag}`));
  return html(
    'header',
    { class: 'heading' },
    html('p', { class: 'path' }, node.path),
    html('h1', {}, icon(formOf(node)), node.name),
    html('p', {}, badge(formOf(node)), tags, node.relation && html('code', {}, node.relation)),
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
      nodes.map((each) => html('a', { class: 'badge', href: nodeLink(each) }, each.name)),
    );
  const graph = html('div', { class: 'panel' }, drawGraph(pictureOfNodes([...near], new Set([node])), true));
  const whole = html('a', { href: focusLink(node) }, 'Whole lineage →');
  return section('Lineage', [graph, list('parents', node.parents), list('children', node.children)], whole);
}

/** @type {(node: Node, project: Project) => Child} */
function columns(node, { images }) {
  const tests = groupBy(node.tests ?? [], (test) => test.column?.toLowerCase() ?? '');
  const rows = node.columns?.map(({ name, type, description }) => [
    html('code', { class: 'name' }, name),
    html('code', { class: 'type' }, type),
    description && markdown(description, images),
    (tests.get(name.toLowerCase()) ?? []).map((test) => badge(test.kind, test.run?.status)),
  ]);
  return rows && section('Columns', table(['Name', 'Type', 'Description', 'Tests'], rows));
}

/** @param {Node} node */
function tests(node) {
  const rows = node.tests?.map(({ name, kind, column, run }) => [
    html('span', { class: 'test' }, name),
    kind,
    html('code', {}, column),
    badge(run?.failures ? `${run.status}: ${countOf(run.failures, 'row')}` : (run?.status ?? 'not run'), run?.status),
  ]);
  return rows && section('Tests', table(['Name', 'Kind', 'Column', 'Last result'], rows));
}

/** @param {Node} node */
function code({ source, compiled }) {
  /** @type {[string, string][]} */
  const texts = [];
  if (source) texts.push(['Source', source]);
  if (compiled) texts.push(['Compiled', compiled]);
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
  const parts = [lineage(node), columns(node, project), tests(node), code(node), details(node)];
  return html('article', {}, heading(node), description, outcomes(node, project), parts);
}
