// Holds what the reader has chosen, and ties the controls and keys to it.

import { linkName, readAddress, writeAddress } from "./address.js";
import { byId, element, numeral } from "./elements.js";
import { focusedBlock, focusGraph, setGraphFolded, shiftSteps, showGraph } from "./graph.js";
import { fillPaper, moveInList, revealChange, setUnfolded, showBefore, showList, showMore } from "./list.js";
import { addressOf, blocks, mentions, plan, reach, sections } from "./plan.js";
import { showAllRemarks, showRemarks, unfoldAllRemarks } from "./remarks.js";

/** @import { Block, Change } from "./plan.js" */

const NAMED_BLOCKS = 20;

const searchField = /** @type {HTMLInputElement} */ (byId("search"));

/** @type {{ section: string | null, block: Block | null }} */
const chosen = { section: null, block: null };

/** A chosen block sets the search and the kind aside, until it is let go. */
function refresh() {
  const { section, block } = chosen;
  const words = searchField.value.toLowerCase().split(/\s+/).filter(Boolean);
  if (block) {
    const affected = reach([block], "dependents");
    const changes = plan.changes.filter((change) => change.block !== null && affected.has(blocks[change.block]));
    showList(changes, words, `, in ${addressOf(block)} and what depends on it`, chooseChange);
    showUnchanged([...affected].filter((it) => !it.isJoin && it.changes.length === 0 && it !== block));
    showGraph(new Set([...reach([block], "dependencies"), ...affected]), block, chooseBlock);
  } else {
    const found = plan.changes.filter((it) => (!section || it.section === section) && mentions(it, words));
    const changed = found.flatMap((change) => (change.block === null ? [] : blocks[change.block]));
    showList(found, words, "", chooseChange);
    showUnchanged([]);
    showGraph(reach(changed, "dependents"), null, chooseBlock);
  }
  for (const button of byId("sections").querySelectorAll("button")) {
    button.ariaPressed = String(button.value === section && !block);
  }
}

/** @param {Block[]} dependents */
function showUnchanged(dependents) {
  const names = dependents.slice(0, NAMED_BLOCKS).map(addressOf).join(", ");
  const rest = dependents.length > NAMED_BLOCKS ? ` and ${numeral(dependents.length - NAMED_BLOCKS)} more` : "";
  byId("unchanged").textContent = names && `These depend on it too, and do not change: ${names}${rest}`;
}

/** @param {Change} [change] The one that the address leads to. */
function remember(change) {
  writeAddress({
    search: searchField.value,
    kind: chosen.section ?? "",
    block: chosen.block ? addressOf(chosen.block) : "",
    change: change ? linkName(change) : "",
  });
}

/** @param {Partial<typeof chosen>} choice */
function choose(choice) {
  Object.assign(chosen, choice);
  refresh();
  remember();
}

function followAddress() {
  const { search, kind, block, change } = readAddress();
  searchField.value = search ?? "";
  chosen.section = sections.find(([section]) => section === kind)?.[0] ?? null;
  chosen.block = blocks.find((it) => !it.isJoin && addressOf(it) === block) ?? null;
  if (chosen.block) setGraphFolded(false);
  refresh();
  const linked = plan.changes.find((it) => linkName(it) === change);
  if (linked) revealChange(linked);
}

/** @param {Change} change */
function chooseChange(change) {
  revealChange(change);
  remember(change);
}

/** @param {Block | null} block Choosing it a second time lets go of it. */
function chooseBlock(block) {
  const focused = block ?? chosen.block;
  choose({ block: block === chosen.block ? null : block });
  focusGraph(focused);
  if (chosen.block) byId("graph").scrollIntoView();
}

function showEverything() {
  if (!searchField.value && !chosen.section && !chosen.block) return;
  const block = focusedBlock() ?? chosen.block;
  const [focused, wasInGraph] = [document.activeElement, byId("graph").contains(document.activeElement)];
  searchField.value = "";
  choose({ section: null, block: null });
  if (focused?.checkVisibility()) return;
  // A row takes the focus back by itself. A box has been drawn anew, and a button may be gone.
  if (wasInGraph) focusGraph(block);
  else if (!byId("list").contains(document.activeElement)) moveInList(1);
}

/** @type {(() => void)[]} */
let undoPrinting = [];

/** @param {boolean} isPrinting */
function setPrinting(isPrinting) {
  for (const undo of undoPrinting) undo();
  undoPrinting = isPrinting ? [fillPaper(), unfoldAllRemarks()] : [];
}

/** @param {[string, number]} entry */
function sectionButton([section, count]) {
  const button = element("button", section, [element("b", "", [numeral(count)]), ` ${section}`]);
  button.value = section;
  button.addEventListener("click", () => {
    choose({ section: button.ariaPressed === "true" ? null : section, block: null });
  });
  return button;
}

/** @type {Record<string, () => void>} */
const KEYS = {
  "/": () => searchField.focus(),
  j: () => moveInList(1),
  k: () => moveInList(-1),
  u: () => setUnfolded(true),
  f: () => setUnfolded(false),
  g: () => focusGraph(chosen.block),
  Escape: showEverything,
};

/** @type {Record<string, () => void>} */
const KEYS_IN_SEARCH = { Enter: () => moveInList(1), Escape: showEverything };

document.addEventListener("keydown", (event) => {
  const act = (event.target === searchField ? KEYS_IN_SEARCH : KEYS)[event.key];
  if (!act || event.ctrlKey || event.metaKey || event.altKey || event.isComposing) return;
  event.preventDefault();
  act();
});
searchField.addEventListener("input", () => choose({ block: null }));
addEventListener("hashchange", followAddress);
addEventListener("beforeprint", () => setPrinting(true));
addEventListener("afterprint", () => setPrinting(false));
matchMedia("print").addEventListener("change", ({ matches }) => setPrinting(matches));
byId("more-remarks").addEventListener("click", showAllRemarks);
byId("unfold").addEventListener("click", () => setUnfolded(true));
byId("fold").addEventListener("click", () => setUnfolded(false));
byId("before").addEventListener("click", showBefore);
byId("more").addEventListener("click", showMore);
byId("earlier").addEventListener("click", () => shiftSteps(-1));
byId("later").addEventListener("click", () => shiftSteps(1));
byId("fold-graph").addEventListener("click", () => setGraphFolded(!byId("viewport").hidden));
byId("unselect").addEventListener("click", () => chooseBlock(null));

byId("timestamp").textContent = `planned ${plan.timestamp.replace("T", " at ").replace("Z", " UTC")}`;
byId("counting").textContent = plan.counting;
byId("notices").append(...plan.notices.map((notice) => element("p", "notice", [notice])));
byId("sections").append(...sections.map(sectionButton));
byId("main").hidden = plan.changes.length === 0;
showRemarks();
followAddress();
