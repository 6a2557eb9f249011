// Draws the graph, never more than a screenful or two of it.

import { byId, counted, element, numeral } from "./elements.js";
import { inSteps, layOut } from "./layout.js";
import { addressOf, countBySection } from "./plan.js";

/** @import { Box } from "./layout.js" */
/** @import { Block } from "./plan.js" */

const COLUMNS = 12;
const BOX_HEIGHT = 54;
/** A box is as wide as the longest name needs, within limits. */
const BOX_WIDTH = { least: 140, most: 320, perLetter: 7, padding: 26 };
const GAP = { x: 44, y: 12 };
const SVG = "http://www.w3.org/2000/svg";

/** @type {Record<string, [number, number]>} */
const ARROW_KEYS = { ArrowLeft: [-1, 0], ArrowRight: [1, 0], ArrowUp: [0, -1], ArrowDown: [0, 1] };

const graph = {
  /** @type {Block[][]} */
  steps: [],
  firstStep: 0,
  boxWidth: 0,
  /** @type {number[]} */
  turns: [],
  /** @type {Block | null} */
  selected: null,
  /** @type {Block | null} */
  pinned: null,
  /** @type {(block: Block) => void} */
  onChoice: () => {},
  /** @type {{ box: Box, button: HTMLElement }[][]} */
  drawn: [],
  /** @type {{ from: Box, to: Box, path: Element }[]} */
  arrows: [],
};

/**
 * @param {Set<Block>} members
 * @param {Block | null} selected
 * @param {(block: Block) => void} onChoice
 */
export function showGraph(members, selected, onChoice) {
  const steps = inSteps(members);
  Object.assign(graph, { steps, selected, onChoice });
  byId("graph").hidden = steps.length === 0;
  byId("unselect").hidden = !selected;
  drawAround(selected);
  // What depends on it is to its right.
  const box = selected && drawnBox(selected)?.box;
  byId("viewport").scrollLeft = box ? corner(box).x : 0;
}

/** @param {Block | null} block It gets a box of its own, however far along or down it is. */
function drawAround(block) {
  const step = graph.steps.findIndex((blocks) => blocks.some((it) => it === block));
  graph.firstStep = Math.max(0, Math.min(step - 2, graph.steps.length - COLUMNS));
  graph.turns = [];
  graph.pinned = block;
  draw();
}

/** @param {Block | null} block */
function drawnBox(block) {
  return graph.drawn.flat().find(({ box }) => !box.isRest && box.blocks[0] === block);
}

export function focusedBlock() {
  return graph.drawn.flat().find(({ button }) => button === document.activeElement)?.box.blocks[0];
}

/** @param {1 | -1} direction */
export function shiftSteps(direction) {
  // One column stays, to show how the two views join.
  graph.firstStep = Math.max(0, graph.firstStep + direction * (COLUMNS - 1));
  graph.turns = [];
  draw();
  focusGraph(null);
}

/** @param {Block | null} block Without a box of its own, the first box takes the focus. */
export function focusGraph(block) {
  setGraphFolded(false);
  if (block && !drawnBox(block)) drawAround(block);
  (drawnBox(block) ?? graph.drawn.flat()[0])?.button.focus();
}

/** @param {boolean} folded */
export function setGraphFolded(folded) {
  byId("viewport").hidden = folded;
  byId("fold-graph").textContent = folded ? "Unfold graph" : "Fold graph";
  byId("graph").classList.toggle("folded", folded);
}

function draw() {
  const end = Math.min(graph.firstStep + COLUMNS, graph.steps.length);
  const { columns, arrows } = layOut(graph.steps.slice(graph.firstStep, end), graph.turns, graph.pinned);
  graph.boxWidth = widthFor(columns);
  graph.drawn = columns.map((boxes) => boxes.map((box) => ({ box, button: boxButton(box) })));
  graph.arrows = arrows.map(({ from, to }) => ({ from, to, path: arrowPath(from, to) }));
  const [canvas, lines] = [byId("canvas"), document.createElementNS(SVG, "svg")];
  lines.ariaHidden = "true";
  lines.append(...graph.arrows.map(({ path }) => path));
  canvas.replaceChildren(lines, ...graph.drawn.flat().map(({ button }) => button));
  canvas.querySelector("button")?.setAttribute("tabindex", "0");
  canvas.style.width = `${columns.length * (graph.boxWidth + GAP.x) - GAP.x}px`;
  canvas.style.height = `${Math.max(...columns.map((boxes) => boxes.length)) * (BOX_HEIGHT + GAP.y) - GAP.y}px`;
  byId("earlier").hidden = graph.firstStep === 0;
  byId("later").hidden = end === graph.steps.length;
  byId("graph-status").textContent = graphStatus(end);
}

/**
 * Boxes narrow, if that lets the chosen block and all that depend on it be seen at once.
 * @param {Box[][]} columns
 */
function widthFor(columns) {
  const { least, most, perLetter, padding } = BOX_WIDTH;
  const boxes = columns.flat().filter((box) => !box.isRest);
  const needed = Math.max(...boxes.map((box) => box.blocks[0].name.length * perLetter + padding));
  const chosen = boxes.find((box) => box.blocks[0] === graph.selected);
  const room = chosen ? byId("graph").clientWidth / (columns.length - chosen.column) - GAP.x : most;
  return Math.floor(Math.max(least, Math.min(most, needed, room)));
}

/** @param {number} end */
function graphStatus(end) {
  const { steps, firstStep } = graph;
  const part = end - firstStep < steps.length ? `, steps ${firstStep + 1} to ${end} of ${numeral(steps.length)}` : "";
  return `${counted(steps.flat().length, "block")}${part}. An arrow leads from a block to what depends on it.`;
}

/** @param {Box} box */
function corner({ column, row }) {
  return { x: column * (graph.boxWidth + GAP.x), y: row * (BOX_HEIGHT + GAP.y) };
}

/**
 * An arrow that skips columns runs between the rows, so that it seems to touch no box on its way.
 * @param {Box} from
 * @param {Box} to
 */
function arrowPath(from, to) {
  const [x, y] = [corner(from).x + graph.boxWidth, corner(from).y + BOX_HEIGHT / 2];
  const [endX, endY] = [corner(to).x, corner(to).y + BOX_HEIGHT / 2];
  const lane = endY + ((y < endY ? -1 : 1) * (BOX_HEIGHT + GAP.y)) / 2;
  const bend = (/** @type {number} */ rise) => `c${GAP.x / 2} 0 ${GAP.x / 3} ${rise} ${GAP.x - 6} ${rise}h6`;
  const route =
    to.column === from.column + 1 ? bend(endY - y) : `${bend(lane - y)}H${endX - GAP.x}${bend(endY - lane)}`;
  const path = document.createElementNS(SVG, "path");
  path.setAttribute("d", `M${x} ${y}${route}m-5 -3.5l5 3.5l-5 3.5`);
  return path;
}

/** @param {Box} box */
function boxButton(box) {
  const button = box.isRest ? restButton(box) : blockButton(box.blocks[0]);
  const { x, y } = corner(box);
  Object.assign(button.style, {
    left: `${x}px`,
    top: `${y}px`,
    width: `${graph.boxWidth}px`,
    height: `${BOX_HEIGHT}px`,
  });
  // The graph is one stop for Tab, and the arrow keys move within it.
  button.tabIndex = -1;
  button.addEventListener("keydown", (event) => moveInGraph(event, box));
  button.addEventListener("focus", () => {
    for (const other of graph.drawn.flat()) other.button.tabIndex = other.box === box ? 0 : -1;
  });
  for (const type of ["focus", "pointerenter"]) button.addEventListener(type, () => lightArrows(box));
  for (const type of ["blur", "pointerleave"]) button.addEventListener(type, () => lightArrows(null));
  return button;
}

/** @param {Block} block */
function blockButton(block) {
  const button = element("button", `box ${block.changes[0]?.section ?? "unchanged"}`, [
    element("span", "faint", [block.module]),
    element("b", "", [block.name]),
    tally([block]),
  ]);
  button.title = addressOf(block);
  button.ariaPressed = String(block === graph.selected);
  button.addEventListener("click", () => graph.onChoice(block));
  return button;
}

/** @param {Box} box */
function restButton({ blocks, column }) {
  const button = element("button", "box rest", [
    element("b", "", [counted(blocks.length, "more block")]),
    tally(blocks),
  ]);
  button.title = "Show the next of them";
  button.addEventListener("click", () => {
    graph.turns[column] = (graph.turns[column] ?? 0) + 1;
    draw();
    graph.drawn[column].at(-1)?.button.focus();
  });
  return button;
}

/** @param {Block[]} blocks */
function tally(blocks) {
  const counts = countBySection(blocks.flatMap((block) => block.changes));
  const text = counts.map(([section, count]) => `${numeral(count)} ${section.toLowerCase()}`).join(", ");
  return element("span", "tally", [text || "unchanged"]);
}

/** @param {Box | null} box */
function lightArrows(box) {
  for (const { from, to, path } of graph.arrows) path.classList.toggle("lit", from === box || to === box);
}

/**
 * @param {KeyboardEvent} event
 * @param {Box} box
 */
function moveInGraph(event, box) {
  if (!(event.key in ARROW_KEYS) || event.altKey || event.metaKey) return;
  event.preventDefault();
  const [right, down] = ARROW_KEYS[event.key];
  const column = graph.drawn[box.column + right] ?? [];
  column[Math.min(box.row + down, column.length - 1)]?.button.focus();
}
