// What the recorded runs and verdicts say of a project's state today.

/** @import {Check, Item, Node, Outcome, Project, Verdict} from './project.js' */
import { age, countOf } from './format.js';
import { formOf, shortLabel } from './project.js';

/** @typedef {'good' | 'warn' | 'bad'} Health */

/**
 * Why an outcome may no longer hold, or ''.
 * @param {Outcome} outcome
 * @param {Item[]} subjects The nodes that it judged.
 */
export function doubtOf(outcome, subjects) {
  if (outcome.edited) return 'edited since';
  const wasWritten = subjects.some(({ run }) => run?.status === 'success' && run.at > outcome.at);
  return wasWritten ? 'before the last run' : '';
}

/**
 * Good news that may no longer hold has no health.
 * @param {Outcome | undefined} outcome
 * @param {Item[]} subjects
 * @returns {Health | undefined}
 */
export function healthOfOutcome(outcome, subjects = []) {
  if (!outcome) return undefined;
  if (['warn', 'unverifiable', 'skipped', 'interrupted'].includes(outcome.status)) return 'warn';
  if (!['success', 'pass', 'match', 'repaired'].includes(outcome.status)) return 'bad';
  return doubtOf(outcome, subjects) ? undefined : 'good';
}

/**
 * The worst that is known of the items' runs, tests and verifications.
 * @param {(Node | Check)[]} items
 * @returns {Health | undefined}
 */
export function healthOf(items) {
  /** @type {(item: Node | Check) => (Health | undefined)[]} */
  const healthsOf = (item) => {
    if ('subjects' in item) return [healthOfOutcome(item.run, item.subjects)];
    const others = [healthOfOutcome(item.verify, [item]), ...item.tests.flatMap(healthsOf)];
    // Its tests passed on the code that it had before.
    return [healthOfOutcome(item.run), ...others.filter((health) => health !== 'good' || !item.run?.edited)];
  };
  const known = new Set(items.flatMap(healthsOf));
  return /** @type {const} */ (['bad', 'warn', 'good']).find((health) => known.has(health));
}

/**
 * "2 missing, 1 different".
 * @param {Verdict} verdict
 */
export function driftOf(verdict) {
  const kinds = /** @type {const} */ (['missing', 'extra', 'different', 'pending']).filter((kind) => verdict[kind]);
  return kinds.map((kind) => `${verdict[kind]?.toLocaleString('en')} ${kind}`).join(', ');
}

/**
 * @typedef {object} Trouble
 * @property {'failed' | 'drifted' | 'stale' | 'warned' | 'skipped'} kind
 * @property {Node | Check} item
 * @property {Outcome} outcome
 * @property {string} cause In one line.
 */

/**
 * An error's first lines name only its kind and its subject.
 * @param {string} message
 */
function gistOf(message) {
  const lines = message.split('\n').map((line) => line.trim());
  return lines.find((line) => line && !/( Error( in .*)?|error:)$/.test(line)) ?? message.trim();
}

/** @type {(item: Node | Check, project: Project) => Trouble[]} */
function runTrouble(item, project) {
  const { run: outcome } = item;
  if (!outcome || ['success', 'pass'].includes(outcome.status)) return [];
  const { status, message = '', failures } = outcome;
  if (outcome.age !== undefined) {
    return [{ kind: 'stale', item, outcome, cause: `Its newest row was ${age(outcome.age)} old.` }];
  }
  if (status === 'skipped' || status === 'interrupted') {
    const failed = project.byId.get(outcome.blocked_by ?? '');
    const blocker = failed ? shortLabel(failed) : outcome.blocked_by;
    return [{ kind: 'skipped', item, outcome, cause: blocker ? `${blocker} failed.` : 'The run was stopped.' }];
  }
  const found = item.kind === 'test' && status !== 'error' && `It found ${countOf(failures ?? 0, 'row')}.`;
  const differs = item.kind === 'unit_test' && status === 'fail' && 'The rows differ from those expected.';
  const cause = found || differs || gistOf(message) || `The ${formOf(item)} ended as ${status}.`;
  return [{ kind: status === 'warn' ? 'warned' : 'failed', item, outcome, cause }];
}

/** @type {(item: Node | Check) => Trouble[]} */
function verifyTrouble(item) {
  const { verify: outcome } = item;
  if (!outcome || ['match', 'repaired'].includes(outcome.status)) return [];
  if (outcome.status !== 'drift') {
    const cause = `It could not be verified: ${gistOf(outcome.reason ?? '')}`;
    return [{ kind: outcome.status === 'error' ? 'failed' : 'warned', item, outcome, cause }];
  }
  const columns = Object.keys(outcome.different_columns ?? {}).join(', ');
  return [{ kind: 'drifted', item, outcome, cause: `Rows: ${driftOf(outcome)}${columns && ` in ${columns}`}.` }];
}

/** @param {Project} project */
export function troublesOf(project) {
  return [...project.byId.values()].flatMap((item) => [...runTrouble(item, project), ...verifyTrouble(item)]);
}
