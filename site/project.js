// The data that src/report/site_data.cc writes into the page, and the walks over its graph.

/**
 * @typedef {object} Outcome
 * @property {string} status
 * @property {string} at When its command started.
 * @property {boolean} [edited] Whether the node's code has changed since.
 *
 * @typedef {object} RunData How a node last ended.
 * @property {number} seconds
 * @property {string} [message]
 * @property {string} [sql] What a test or a hook that did not pass ran.
 * @property {string} [blocked_by] The id of the node whose failure skipped this one.
 * @property {number} [rows]
 * @property {number} [failures]
 * @property {number} [age] Of a source's newest row, in seconds.
 * @typedef {Outcome & RunData} Run
 *
 * @typedef {Partial<Record<'missing' | 'extra' | 'different' | 'pending', number>>} Drift
 * @typedef {Outcome & Drift & {reason?: string, different_columns?: Record<string, number>}} Verdict
 *
 * @typedef {object} Lineage
 * @property {[node: number, column: string, roles?: string][]} [inputs] One that has roles only decides the result.
 * @property {string[]} [outside] The columns that reach it from tables which the project does not declare.
 * @property {string} [untraced] Why the inputs may be incomplete.
 * @typedef {{name: string, type?: string, description?: string, lineage?: Lineage}} Column
 *
 * @typedef {object} Item Anything that has a page. What is empty is left out.
 * @property {string} id
 * @property {string} name
 * @property {string} kind The resource type.
 * @property {string} package
 * @property {string} path
 * @property {string} [materialized]
 * @property {string} [description]
 * @property {string} [source]
 * @property {string} [compiled]
 * @property {Run} [run]
 * @property {Verdict} [verify]
 *
 * @typedef {object} NodeData
 * @property {number[]} [from] The positions of the nodes whose rows flow into this one.
 * @property {string} [relation]
 * @property {string} [colour]
 * @property {string[]} [tags]
 * @property {Column[]} [columns]
 * @property {Lineage} [lineage] What decides which rows it has.
 * @property {Record<string, string>} [details]
 *
 * @typedef {object} Links
 * @property {Node[]} parents
 * @property {Node[]} children
 * @property {Check[]} tests
 * @property {string} folder
 * @property {string} label Its name, with what tells it from others of that name.
 * @property {boolean} isAmbiguous Whether its name would select other nodes too.
 * @typedef {Item & NodeData & Links} Node
 *
 * @typedef {Item & {about?: number[], test?: string, column?: string}} CheckData
 * @typedef {CheckData & {subjects: Node[], label: string}} Check
 *   A test, a hook, or a hidden node that is in trouble. It is not in the graph.
 *
 * @typedef {object} ProjectData
 * @property {string} name
 * @property {string} engine
 * @property {string} target
 * @property {string} generated
 * @property {string} [overview]
 * @property {Record<string, string>} images Data URLs, by the path that descriptions use.
 * @property {(Item & NodeData)[]} nodes In the order of their ids.
 * @property {CheckData[]} checks
 *
 * @typedef {{nodes: Node[], checks: Check[], byId: Map<string, Node | Check>}} Linked
 * @typedef {Omit<ProjectData, keyof Linked> & Linked} Project
 */

/**
 * @param {Item} node
 * @param {string} root The name of the root project.
 */
function folderOf(node, root) {
  /** @type {Record<string, string | undefined>} */
  const declared = { source: `sources/${node.name.split('.')[0]}`, exposure: 'exposures' };
  const folder = declared[node.kind] ?? node.path.split('/').slice(0, -1).join('/');
  return [node.package === root ? '' : node.package, folder].filter(Boolean).join('/') || root;
}

/** @param {(Node | Check)[]} items */
function tellApart(items) {
  for (const twins of groupBy(items, (item) => item.name).values()) {
    if (twins.length === 1) continue;
    /** @type {((item: Item) => string)[]} */
    const marks = [(item) => item.package, (item) => item.kind, (item) => item.path, (item) => item.id];
    const mark = marks.find((each) => new Set(twins.map(each)).size === twins.length) ?? marks[3];
    for (const twin of twins) twin.label = `${twin.name} (${mark(twin)})`;
  }
}

/**
 * @param {ProjectData} data
 * @returns {Project}
 */
export function linkProject(data) {
  /** @type {Node[]} */
  const nodes = data.nodes.map((node) => {
    const links = { parents: [], children: [], tests: [], label: node.name, isAmbiguous: false };
    return { ...node, ...links, folder: folderOf(node, data.name) };
  });
  const checks = data.checks.map((check) => {
    return { ...check, subjects: (check.about ?? []).map((position) => nodes[position]), label: check.name };
  });
  for (const check of checks) for (const subject of check.subjects) subject.tests.push(check);
  tellApart(nodes);
  tellApart(checks);
  const folders = new Set(nodes.flatMap((node) => node.folder.split('/')));
  for (const node of nodes) {
    node.parents = (node.from ?? []).map((position) => nodes[position]);
    for (const parent of node.parents) parent.children.push(node);
    node.isAmbiguous = node.label !== node.name || folders.has(node.name);
  }
  return { ...data, nodes, checks, byId: new Map([...nodes, ...checks].map((item) => [item.id, item])) };
}

/**
 * The one that is spelled so, or else one that differs only in letter case.
 * @param {Node} node
 * @param {string} name
 */
export function columnNamed({ columns = [] }, name) {
  const lower = name.toLowerCase();
  return columns.find((each) => each.name === name) ?? columns.find((each) => each.name.toLowerCase() === lower);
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
 * "incremental", "materialized view", "source", "hook" and so on.
 * @param {Item} item
 */
export function formOf({ kind, materialized }) {
  return kind === 'operation' ? 'hook' : ((kind === 'model' && materialized) || kind).replaceAll('_', ' ');
}

/**
 * A generic test's name spells out all its arguments, so it is called "unique on orders.id" here.
 * @param {Node | Check} item
 */
export function shortLabel(item) {
  if (!('subjects' in item) || !item.test || item.subjects.length !== 1) return item.label;
  return `${item.test} on ${[item.subjects[0].label, item.column].filter(Boolean).join('.')}`;
}
