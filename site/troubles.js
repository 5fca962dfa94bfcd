// The top of the opening page: all that is wrong, each with a link to its cause.

/** @import {Trouble} from './health.js' */
/** @import {Project} from './project.js' */
import { html, icon } from './dom.js';
import { countOf, moment } from './format.js';
import { doubtOf, healthOfOutcome, troublesOf } from './health.js';
import { formOf, groupBy, shortLabel } from './project.js';
import { nodeLink } from './routes.js';

const KINDS = ['failed', 'drifted', 'stale', 'warned', 'skipped'];

/** @param {Trouble} trouble */
function row({ kind, item, outcome, cause }) {
  const subjects = 'subjects' in item ? item.subjects : [];
  const doubt = doubtOf(outcome, outcome === item.verify ? [item] : subjects);
  const label = shortLabel(item);
  const about = subjects.length > 0 && label === item.label ? ` on ${subjects.map(shortLabel).join(', ')}` : '';
  const form = formOf(item);
  return html(
    'a',
    { class: 'trouble', href: nodeLink(item) },
    html('span', { class: `badge ${healthOfOutcome(outcome)}` }, kind),
    html('span', { class: 'who' }, icon(form), html('b', {}, label), html('small', {}, form + about)),
    html('span', { class: 'cause' }, cause),
    html('small', {}, [moment(outcome.at), doubt].filter(Boolean).join(', ')),
  );
}

/**
 * One failure can skip hundreds of nodes, which are folded under it.
 * @param {Trouble[]} skipped
 */
function folded(skipped) {
  const names = skipped.slice(0, 3).map(({ item }) => shortLabel(item));
  const more = skipped.length > names.length ? ` and ${skipped.length - names.length} more` : '';
  const summary = html(
    'summary',
    { class: 'trouble' },
    html('span', { class: 'badge warn' }, 'skipped'),
    html('span', { class: 'who' }, html('b', {}, names.join(', ') + more)),
    html('span', { class: 'cause' }, skipped[0].cause),
    html('small', {}, `Show all ${skipped.length}`),
  );
  const details = html('details', {}, summary);
  details.addEventListener('toggle', () => details.append(...skipped.map(row)), { once: true });
  return details;
}

/**
 * Nothing, for a project that has never run on this target.
 * @param {Project} project
 */
export function troublePanel(project) {
  const items = [...project.byId.values()];
  if (!items.some((item) => item.run || item.verify)) return undefined;
  const byKind = groupBy(troublesOf(project), (trouble) => trouble.kind);
  const kinds = KINDS.filter((kind) => byKind.has(kind));
  const attributes = { class: 'troubles', 'aria-label': 'Problems' };
  if (kinds.length === 0) {
    const unknown = project.nodes.filter(({ run, kind, materialized }) => {
      return ['model', 'seed', 'snapshot'].includes(kind) && materialized !== 'ephemeral' && (!run || run.edited);
    });
    const rest = unknown.length > 0 && ` No run is known of the current code of ${countOf(unknown.length, 'node')}.`;
    return html('section', attributes, html('p', {}, 'Nothing failed, drifted or was stale when it last ran.', rest));
  }
  const rows = kinds.flatMap((kind) => {
    const troubles = byKind.get(kind) ?? [];
    if (kind !== 'skipped') return troubles.map(row);
    const groups = [...groupBy(troubles, (trouble) => trouble.cause).values()];
    return groups.map((group) => (group.length > 1 ? folded(group) : row(group[0])));
  });
  const counts = kinds.map((kind) => `${byKind.get(kind)?.length.toLocaleString('en')} ${kind}`).join(' · ');
  const list = html('details', { open: '' }, html('summary', {}, html('h2', {}, counts)), html('div', {}, rows));
  return html('section', attributes, list);
}
