// The data that src/report/site_data.cc writes into the page, and the walks over its graph.

/**
 * @typedef {object} Run How a node last ended.
 * @property {string} status
 * @property {string} at
 * @property {number} seconds
 * @property {string} [message]
 * @property {number} [rows]
 * @property {number} [failures]
 *
 * @typedef {'missing' | 'extra' | 'different' | 'pending'} Drift
 * @typedef {{status: string, reason?: string} & Partial<Record<Drift, number>>} Verdict
 * @typedef {{name: string, type?: string, description?: string}} Column
 * @typedef {{name: string, kind: string, column?: string, run?: Run}} Test
 *
 * @typedef {object} NodeData What is empty is left out.
 * @property {string} id
 * @property {string} name
 * @property {string} kind The resource type.
 * @property {string} package
 * @property {string} path
 * @property {number[]} [from] The positions of the nodes whose rows flow into this one.
 * @property {string} [materialized]
 * @property {string} [relation]
 * @property {string} [description]
 * @property {string} [colour]
 * @property {string[]} [tags]
 * @property {Column[]} [columns]
 * @property {Test[]} [tests]
 * @property {string} [source]
 * @property {string} [compiled]
 * @property {Record<string, string>} [details]
 * @property {Run} [run]
 * @property {Verdict} [verify]
 *
 * @typedef {NodeData & {parents: Node[], children: Node[], folder: string}} Node
 *
 * @typedef {object} ProjectData
 * @property {string} name
 * @property {string} engine
 * @property {string} target
 * @property {string} generated
 * @property {string} [verified]
 * @property {string} [overview]
 * @property {Record<string, string>} images Data URLs, by the path that descriptions use.
 * @property {NodeData[]} nodes In the order of their ids.
 *
 * @typedef {Omit<ProjectData, 'nodes'> & {nodes: Node[], byId: Map<string, Node>}} Project
 */

/**
 * @param {NodeData} node
 * @param {string} root The name of the root project.
 */
function folderOf(node, root) {
  /** @type {Record<string, string | undefined>} */
  const declared = { source: `sources/${node.name.split('.')[0]}`, exposure: 'exposures' };
  const folder = declared[node.kind] ?? node.path.split('/').slice(0, -1).join('/');
  return [node.package === root ? '' : node.package, folder].filter(Boolean).join('/') || root;
}

/**
 * @param {ProjectData} data
 * @returns {Project}
 */
export function linkProject(data) {
  /** @type {Node[]} */
  const nodes = data.nodes.map((node) => ({ ...node, parents: [], children: [], folder: folderOf(node, data.name) }));
  for (const node of nodes) {
    node.parents = (node.from ?? []).map((position) => nodes[position]);
    for (const parent of node.parents) parent.children.push(node);
  }
  return { ...data, nodes, byId: new Map(nodes.map((node) => [node.id, node])) };
}

/**
 * The starts and all within `depth` steps of them, the nearest first.
 * @template T
 * @param {Iterable<T>} starts
 * @param {(item: T) => Iterable<T>} next
 */
export function reach(starts, next, depth = Infinity) {
  const found = new Set(starts);
  for (let rim = [...found]; rim.length > 0 && depth > 0; depth--) {
    rim = rim.flatMap((item) => [...next(item)]).filter((item) => !found.has(item) && found.add(item));
  }
  return found;
}

/**
 * @template T
 * @param {Iterable<T>} items
 * @param {(item: T) => string} keyOf
 */
export function groupBy(items, keyOf) {
  /** @type {Map<string, T[]>} */
  const groups = new Map();
  for (const item of items) {
    const key = keyOf(item);
    groups.get(key)?.push(item) ?? groups.set(key, [item]);
  }
  return groups;
}

/**
 * "incremental", "materialized view", "source" and so on.
 * @param {Node} node
 */
export function formOf(node) {
  return ((node.kind === 'model' && node.materialized) || node.kind).replaceAll('_', ' ');
}

/** @typedef {'good' | 'warn' | 'bad'} Health */

/**
 * @param {string} status Of a run, a test or a verification.
 * @returns {Health}
 */
export function healthOfStatus(status) {
  if (['success', 'pass', 'match', 'repaired'].includes(status)) return 'good';
  return ['warn', 'unverifiable'].includes(status) ? 'warn' : 'bad';
}

/**
 * The worst that is known of the nodes' runs, tests and verifications.
 * @param {Node[]} nodes
 * @returns {Health | undefined}
 */
export function healthOf(nodes) {
  const outcomes = nodes.flatMap((node) => [node.run, node.verify, ...(node.tests ?? []).map((test) => test.run)]);
  const known = new Set(outcomes.map((outcome) => outcome && healthOfStatus(outcome.status)));
  return /** @type {const} */ (['bad', 'warn', 'good']).find((health) => known.has(health));
}
