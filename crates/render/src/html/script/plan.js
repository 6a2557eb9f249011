// The plan that the page holds, and questions about it.

/**
 * @typedef {object} Change
 * @property {string} section
 * @property {number} group
 * @property {string} name
 * @property {string} notes
 * @property {boolean} [undoesDrift]
 * @property {string[]} [causes] Those that the title of its group does not give.
 * @property {number | null} block
 * @property {string} diff
 *
 * @typedef {{ module: string, name: string, dependencies: number[] }} StoredBlock
 * @typedef {{ lines: string[], isCause: boolean, isLoss: boolean }} Group
 *
 * @typedef {object} Remark
 * @property {"error" | "warning" | "note"} level
 * @property {string} title
 * @property {string} about
 * @property {string[]} places
 * @property {string} prose
 *
 * @typedef {object} Plan
 * @property {string | null} counting
 * @property {string} timestamp
 * @property {string[]} notices
 * @property {Remark[]} remarks
 * @property {Group[]} groups
 * @property {Change[]} changes
 * @property {StoredBlock[]} blocks
 *
 * @typedef {object} Block
 * @property {string} module
 * @property {string} name
 * @property {boolean} isJoin It is never drawn: what depends on it depends on all that it does.
 * @property {Block[]} dependencies
 * @property {Block[]} dependents
 * @property {Change[]} changes
 * @property {number} rank The lower, the graver its gravest change.
 */

/** @type {Plan} */
export const plan = JSON.parse(document.getElementById("data")?.textContent ?? "");

// biome-ignore lint/suspicious/noControlCharactersInRegex: a colour code begins with one
export const COLOUR_CODE = /\x1b\[(\d+)m/g;

export const UNDOES_DRIFT = "undoes drift";

/** Gravest first. */
const SECTIONS = "Destroy Replace Forget Update Create Import Move Read Invoke Output Drift".split(" ");

export const sections = countBySection(plan.changes);

export const blocks = linkedBlocks();

function linkedBlocks() {
  /** @type {Block[]} */
  const linked = plan.blocks.map((it) => ({
    ...it,
    isJoin: it.name === "",
    dependencies: [],
    dependents: [],
    changes: [],
    rank: SECTIONS.length,
  }));
  linked.forEach((block, at) => {
    block.dependencies = plan.blocks[at].dependencies.map((position) => linked[position]);
    for (const needed of block.dependencies) needed.dependents.push(block);
  });
  for (const change of plan.changes) {
    if (change.block === null) continue;
    const block = linked[change.block];
    block.changes.push(change);
    block.rank = Math.min(block.rank, SECTIONS.indexOf(change.section));
  }
  return linked;
}

/** @param {Change[]} changes */
export function countBySection(changes) {
  /** @type {Map<string, number>} */
  const counts = new Map();
  for (const { section } of changes) counts.set(section, (counts.get(section) ?? 0) + 1);
  return [...counts].sort(([a], [b]) => SECTIONS.indexOf(a) - SECTIONS.indexOf(b));
}

/** @param {Block} block */
export function addressOf(block) {
  return block.module ? `${block.module}.${block.name}` : block.name;
}

/**
 * These blocks, and all that can be reached from them.
 * @param {Block[]} start
 * @param {"dependencies" | "dependents"} direction
 */
export function reach(start, direction) {
  const reached = new Set(start);
  for (const block of reached) for (const next of block[direction]) reached.add(next);
  return reached;
}

/** @type {Map<Change, string>} */
const searchable = new Map();

/**
 * @param {Change} change
 * @param {string[]} words In lower case.
 */
export function mentions(change, words) {
  if (words.length === 0) return true;
  const text = searchable.get(change) ?? textOf(change);
  searchable.set(change, text);
  return words.every((word) => text.includes(word));
}

/** @param {Change} change */
function textOf({ section, group, name, notes, undoesDrift, causes = [], diff }) {
  const { lines, isCause } = plan.groups[group];
  const parts = [section, name, notes, undoesDrift ? UNDOES_DRIFT : "", ...(isCause ? lines : []), ...causes];
  return [...parts, diff.replace(COLOUR_CODE, "")].join("\n").toLowerCase();
}
