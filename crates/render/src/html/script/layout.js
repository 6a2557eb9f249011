// Puts blocks on a grid, each to the right of what it depends on. What does not fit a column shares one box.

/** @import { Block } from "./plan.js" */

/**
 * @typedef {object} Box
 * @property {number} column
 * @property {number} row
 * @property {Block[]} blocks
 * @property {boolean} isRest It stands for all of its column that has no box of its own.
 */

const ROWS = 7;

/**
 * Sorts blocks into steps, by the longest chain of dependencies that leads to each.
 * @param {Set<Block>} members
 */
export function inSteps(members) {
  const waiting = new Map([...members].map((it) => [it, it.dependencies.filter((it) => members.has(it)).length]));
  /** @param {Block[]} done */
  const freedBy = (done) =>
    done
      .flatMap((block) => block.dependents)
      .filter((dependent) => {
        const left = waiting.get(dependent);
        if (left !== undefined) waiting.set(dependent, left - 1);
        return left === 1;
      });
  /** @param {Block[]} blocks */
  const drawn = (blocks) => blocks.filter((block) => !block.isJoin);

  /** @type {Block[][]} */
  const steps = [];
  let ready = [...members].filter((block) => waiting.get(block) === 0);
  while (ready.length > 0) {
    // A join takes no step, and may free further joins.
    for (const block of ready) {
      waiting.delete(block);
      if (block.isJoin) for (const freed of freedBy([block])) ready.push(freed);
    }
    const step = drawn(ready);
    if (step.length > 0) steps.push(step);
    ready = freedBy(step);
  }
  // The dependencies in a state can form a cycle.
  const left = drawn([...waiting.keys()]);
  return left.length > 0 ? [...steps, left] : steps;
}

/**
 * @param {Block[][]} steps One for each column.
 * @param {number[]} turns How often each column was asked for its next blocks.
 * @param {Block | null} pinned It comes first in its column.
 */
export function layOut(steps, turns, pinned) {
  /** @type {Map<Block, Box[]>} */
  const boxesOf = new Map();
  const columns = steps.map((step, column) => {
    const boxes = columnOf(ranked(step, boxesOf, pinned), column, turns[column] ?? 0);
    for (const box of boxes) for (const block of box.blocks) boxesOf.set(block, [box]);
    return boxes;
  });
  return { columns, arrows: arrowsTo(columns.flat(), boxesOf) };
}

/**
 * Leaves out an arrow that others imply, as one by way of a join may be.
 * @param {Box[]} boxes From left to right.
 * @param {Map<Block, Box[]>} boxesOf
 */
function arrowsTo(boxes, boxesOf) {
  /** @type {Map<Box, Set<Box>>} */
  const behind = new Map();
  return boxes.flatMap((to) => {
    const all = new Set(to.blocks.flatMap((block) => boxesBehind(block, boxesOf)));
    const sources = [...all].filter((from) => from.column < to.column);
    const implied = new Set(sources.flatMap((from) => [...(behind.get(from) ?? [])]));
    // What is behind one of the many blocks in a box need not be behind the others.
    if (!to.isRest) behind.set(to, new Set([...sources, ...implied]));
    return sources.filter((from) => to.isRest || from.isRest || !implied.has(from)).map((from) => ({ from, to }));
  });
}

/**
 * The gravest changes get boxes first. Each is pulled towards what it depends on, so that few arrows cross.
 * @param {Block[]} step
 * @param {Map<Block, Box[]>} boxesOf
 * @param {Block | null} pinned
 */
function ranked(step, boxesOf, pinned) {
  const pulled = step.map((block) => {
    const rows = boxesBehind(block, boxesOf).map((box) => box.row);
    const pull = rows.length > 0 ? rows.reduce((a, b) => a + b) / rows.length : block.dependents.length > 0 ? 0 : ROWS;
    return { block, pull, rank: block === pinned ? -1 : block.rank };
  });
  return pulled.sort(
    (a, b) => a.rank - b.rank || a.pull - b.pull || b.block.dependents.length - a.block.dependents.length,
  );
}

/**
 * @param {{ block: Block, pull: number }[]} step
 * @param {number} column
 * @param {number} turn
 * @returns {Box[]}
 */
function columnOf(step, column, turn) {
  const room = step.length <= ROWS + 1 ? step.length : ROWS;
  const own = step.splice((turn % Math.ceil(step.length / room)) * room, room).sort((a, b) => a.pull - b.pull);
  const boxes = own.map(({ block }, row) => ({ column, row, blocks: [block], isRest: false }));
  const rest = { column, row: boxes.length, blocks: step.map(({ block }) => block), isRest: true };
  return step.length > 0 ? [...boxes, rest] : boxes;
}

/**
 * The boxes of what a block depends on, through any joins.
 * @param {Block} block
 * @param {Map<Block, Box[]>} boxesOf
 * @returns {Box[]}
 */
function boxesBehind(block, boxesOf) {
  for (const join of block.dependencies.filter((needed) => needed.isJoin && !boxesOf.has(needed))) {
    // A chain of joins may be too long to follow by recursion.
    const reached = new Set(join.dependencies);
    for (const needed of reached) {
      if (needed.isJoin && !boxesOf.has(needed)) for (const next of needed.dependencies) reached.add(next);
    }
    boxesOf.set(join, [...new Set([...reached].flatMap((needed) => boxesOf.get(needed) ?? []))]);
  }
  return block.dependencies.flatMap((needed) => boxesOf.get(needed) ?? []);
}
