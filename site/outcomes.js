// The part of a page that says how a node, a test or a hook last ended, and why.

/** @import {Child} from './dom.js' */
/** @import {Health} from './health.js' */
/** @import {Check, Item, Node, Outcome, Project, Run} from './project.js' */
import { badge, html } from './dom.js';
import { age, countOf, duration, moment } from './format.js';
import { doubtOf, driftOf, healthOf, healthOfOutcome } from './health.js';
import { nodeLink } from './routes.js';

/** @type {(title: string, value: string, notes: string[], health?: Health) => HTMLElement} */
function fact(title, value, notes, health) {
  const attributes = { class: 'fact panel', role: 'group', 'aria-label': title };
  const note = html('small', {}, notes.filter(Boolean).join('\n'));
  return html('div', attributes, html('h3', {}, title), html('strong', { class: health }, value), note);
}

/** @type {(title: string, outcome: Outcome, subjects: Item[], note?: string) => HTMLElement} */
function outcomeFact(title, outcome, subjects, note = '') {
  const notes = [note, moment(outcome.at), doubtOf(outcome, subjects)];
  return fact(title, outcome.status, notes, healthOfOutcome(outcome, subjects));
}

/** @type {(run: Run, subjects: Item[]) => Child[]} */
function runFacts(run, subjects) {
  if (run.age !== undefined) return [outcomeFact('Freshness', run, [], `The newest row was ${age(run.age)} old`)];
  const { status, rows, seconds } = run;
  return [
    outcomeFact('Last run', run, subjects),
    status === 'success' && rows !== undefined && fact('Rows written', rows.toLocaleString('en'), ['by the last run']),
    status !== 'skipped' && fact('Time', duration(seconds), ['of the last run']),
  ];
}

/** @param {Check[]} tests */
function testFact(tests) {
  if (!tests.some((test) => test.run)) return fact('Tests', String(tests.length), ['not run yet']);
  const passed = tests.filter((test) => test.run?.status === 'pass');
  const doubts = new Set(passed.map(({ run, subjects }) => (run ? doubtOf(run, subjects) : '')));
  const health = healthOf(tests);
  const isSure = health !== 'good' || tests.every((test) => healthOf([test]) === 'good');
  return fact('Tests', `${passed.length} of ${tests.length}`, ['passed', ...doubts], isSure ? health : undefined);
}

/** @param {Check} test */
export function testBadge({ run, subjects }) {
  if (!run) return badge('not run');
  const found = run.failures && run.status !== 'skipped' ? `: ${countOf(run.failures, 'row')}` : '';
  return badge([run.status + found, doubtOf(run, subjects)].filter(Boolean).join(', '), healthOfOutcome(run, subjects));
}

/**
 * A unit test's message is a diff, whose lines are coloured.
 * @param {string} message
 */
function problem(message) {
  /** @param {string} line */
  const healthOfLine = (line) => (/^\s*(\+\+\+|---|→|->)/.test(line) ? 'bad' : undefined);
  const lines = message.trim().split(/(?<=\n)/);
  return html('pre', { class: 'problem' }, lines.map((line) => html('span', { class: healthOfLine(line) }, line)));
}

/** @type {(project: Project, item: Node | Check) => Child[]} */
function causes(project, item) {
  const { run, verify } = item;
  /** @type {(text: string, links: HTMLElement[]) => Child} */
  const linked = (text, links) => links.length > 0 && html('p', { class: 'problem links' }, text, links);
  /** @param {Node | Check} other */
  const link = (other) => html('a', { href: nodeLink(other) }, other.label);
  const blocker = project.byId.get(run?.blocked_by ?? '');
  const failing = 'tests' in item ? item.tests.filter((test) => healthOf([test]) === 'bad') : [];
  const differences = (verify?.status === 'drift' && verify.different_columns) || {};
  const drifted = Object.entries(differences).map(([column, rows]) => {
    return html('a', { href: nodeLink(item, { column }) }, `${column} (${countOf(rows, 'row')})`);
  });
  return [
    linked('It was skipped, because this failed:', blocker ? [link(blocker)] : []),
    ...[run?.message, verify?.reason].map((text) => text && problem(text)),
    linked('These tests failed:', failing.map(link)),
    linked('These columns differ from the query:', drifted),
  ];
}

/** @type {(project: Project, item: Node | Check) => Child[]} */
export function outcomes(project, item) {
  const { run, verify } = item;
  const facts = [
    ...(run ? runFacts(run, 'subjects' in item ? item.subjects : []) : []),
    'tests' in item && item.tests.length > 0 && testFact(item.tests),
    verify && outcomeFact('Last verify', verify, [item], driftOf(verify)),
  ];
  return [facts.some(Boolean) && html('div', { class: 'facts' }, facts), ...causes(project, item)];
}
