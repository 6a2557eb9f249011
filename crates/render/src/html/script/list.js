// The list of changes. Rows are made a batch at a time, and a diff only when it is unfolded.

import { fragment, linkName } from "./address.js";
import { byId, counted, element, numeral } from "./elements.js";
import { COLOUR_CODE, plan, UNDOES_DRIFT } from "./plan.js";

/** @import { Change } from "./plan.js" */

const BATCH = 100;
const SHORT_LIST = 3;

/** @type {Record<string, string>} */
const PAINTS = { 1: "bold", 31: "red", 32: "green", 33: "yellow", 36: "cyan", 90: "faint" };
/** @type {Record<string, string>} */
const MARKERS = { "+": "added", "-": "removed", "~": "changed" };

const list = {
  /** @type {Change[]} */
  changes: [],
  /** @type {RegExp | null} */
  sought: null,
  /** @type {HTMLDetailsElement[]} At the positions of their changes, with holes before the first. */
  rows: [],
  first: 0,
  /** @type {Map<Change, boolean>} Outlives the rows, so that no filter folds anything. */
  unfolded: new Map(),
  /** @type {(change: Change) => void} */
  onLink: () => {},
};

/**
 * @param {Change[]} changes
 * @param {string[]} words To be marked.
 * @param {string} scope Ends the line that counts them.
 * @param {(change: Change) => void} onLink
 */
export function showList(changes, words, scope, onLink) {
  const patterns = words.map((word) => word.replace(/[\\^$.*+?()[\]{}|]/g, "\\$&"));
  const focused = list.changes[focusedPosition()];
  const isScrolledPast = byId("list-status").getBoundingClientRect().top < 0;
  startRowsAt(0);
  const sought = words.length > 0 ? new RegExp(`(${patterns.join("|")})`, "i") : null;
  Object.assign(list, { changes, sought, onLink });
  for (const change of startsUnfolded(changes) ? changes : []) {
    if (!list.unfolded.has(change)) list.unfolded.set(change, true);
  }
  const share = changes.length < plan.changes.length ? `${numeral(changes.length)} of ` : "";
  byId("list-status").textContent = `${share}${counted(plan.changes.length, "change")}${scope}`;
  showRows(BATCH);
  if (isScrolledPast) byId("list-status").scrollIntoView();
  if (changes.includes(focused)) focusRow(changes.indexOf(focused));
}

/**
 * A short list does, unless one diff could push another loss out of view.
 * @param {Change[]} changes
 */
function startsUnfolded(changes) {
  return changes.length <= SHORT_LIST && changes.slice(1).every((change) => !plan.groups[change.group].isLoss);
}

/** @param {number} first */
function startRowsAt(first) {
  list.rows.forEach((row, at) => {
    if (row.open !== isUnfolded(list.changes[at])) list.unfolded.set(list.changes[at], row.open);
  });
  Object.assign(list, { rows: Array(first), first });
  byId("list").replaceChildren();
  byId("before").hidden = first === 0;
  byId("before").textContent = `Show ${BATCH} of the ${numeral(first)} before these`;
}

/** @param {Change} change */
function isUnfolded(change) {
  return list.unfolded.get(change) ?? false;
}

/** @param {number} count */
function showRows(count) {
  for (let at = list.rows.length; at < Math.min(count, list.changes.length); at++) {
    const change = list.changes[at];
    list.rows.push(changeRow(change, isUnfolded(change)));
    byId("list").append(...headings(change, at > list.first ? list.changes[at - 1] : undefined), list.rows[at]);
  }
  const left = list.changes.length - list.rows.length;
  byId("more").hidden = left === 0;
  byId("more").textContent = `Show ${Math.min(left, BATCH)} more of the remaining ${numeral(left)}`;
}

/**
 * @param {Change} change
 * @param {Change | undefined} previous
 */
function headings(change, previous) {
  if (change.group === previous?.group) return [];
  const { lines, isCause, isLoss } = plan.groups[change.group];
  const spans = lines.map((line) => element("span", "", isCause ? marked(line) : [line]));
  const title = element("h3", isCause ? "cause" : "", spans);
  const followsLoss = previous !== undefined && plan.groups[previous.group].isLoss;
  if (isLoss === followsLoss) return [title];
  return [isLoss ? element("h2", "red", ["Destroyed or replaced"]) : element("h2", "", ["Other changes"]), title];
}

/**
 * @param {Change} change
 * @param {boolean} open
 */
function changeRow(change, open) {
  const summary = element("summary", "", [
    element("span", "badge", [change.section]),
    element("code", "", marked(change.name)),
    ...(change.undoesDrift ? [element("span", "flag", marked(UNDOES_DRIFT))] : []),
    element("span", "faint", marked(change.notes)),
    linkTo(change),
  ]);
  const row = element("details", change.section, [summary]);
  const fill = () => {
    if (!row.open || row.childElementCount > 1) return;
    const causes = change.causes?.map((cause) => element("li", "", marked(cause)));
    if (causes) row.append(element("ul", "causes", causes));
    row.append(element("pre", "", change.diff.split("\n").map(diffLine)));
  };
  row.open = open;
  row.addEventListener("toggle", fill);
  fill();
  return row;
}

/** @param {Change} change */
function linkTo(change) {
  const link = element("a", "", ["#"]);
  link.href = fragment({ change: linkName(change) });
  link.title = link.ariaLabel = "Link to this change";
  link.addEventListener("click", (event) => {
    if (event.ctrlKey || event.metaKey || event.shiftKey) return;
    // To follow it would drop the search.
    event.preventDefault();
    list.onLink(change);
  });
  return link;
}

/** @param {Change} change It is unfolded, marked and brought into view, if it is in the list. */
export function revealChange(change) {
  const position = list.changes.indexOf(change);
  if (position < 0) return;
  focusRow(position);
  byId("list").querySelector(".linked")?.classList.remove("linked");
  list.rows[position].classList.add("linked");
  list.rows[position].open = true;
  list.rows[position].dispatchEvent(new Event("toggle"));
  list.rows[position].scrollIntoView({ block: "nearest" });
}

/** Paper has every change of the list, unfolded. Gives a function that empties it again. */
export function fillPaper() {
  list.changes.forEach((change, at) => {
    byId("paper").append(...headings(change, list.changes[at - 1]), changeRow(change, true));
  });
  return () => byId("paper").replaceChildren();
}

/** @param {string} text */
function diffLine(text) {
  // Text and codes alternate.
  const pieces = text.split(COLOUR_CODE);
  const isMarked = pieces[0].trim() === "" && pieces[0].length > 2;
  const line = element("span", `line ${(isMarked && MARKERS[pieces[2]]) || ""}`, []);
  let paint = "";
  pieces.forEach((piece, at) => {
    if (at % 2 === 1) paint = piece === "0" ? "" : `${paint} ${PAINTS[piece] ?? ""}`;
    else if (piece && paint) line.append(element("span", paint, marked(piece)));
    else for (const part of marked(piece)) line.append(part);
  });
  return line;
}

/** @param {string} text */
function marked(text) {
  const pieces = list.sought ? text.split(list.sought) : [text];
  return pieces.map((piece, at) => (at % 2 === 1 ? element("mark", "", [piece]) : piece));
}

/** @param {boolean} unfolded Holds for rows yet to be shown, too. */
export function setUnfolded(unfolded) {
  for (const change of list.changes) list.unfolded.set(change, unfolded);
  for (const row of list.rows.slice(list.first)) row.open = unfolded;
}

/** @param {number} position */
function focusRow(position) {
  if (position >= list.changes.length) return;
  // To make every row on the way to a far one would take seconds.
  const batch = position - (position % BATCH);
  if (batch < list.first || batch > list.rows.length) startRowsAt(batch);
  showRows(batch + BATCH);
  list.rows[position].querySelector("summary")?.focus();
}

function focusedPosition() {
  return list.rows.findIndex((row) => row?.contains(document.activeElement));
}

export function showBefore() {
  focusRow(list.first - 1);
}

export function showMore() {
  focusRow(list.rows.length);
}

/** @param {1 | -1} step */
export function moveInList(step) {
  const current = focusedPosition();
  focusRow(current < 0 ? list.first : Math.max(0, current + step));
}
