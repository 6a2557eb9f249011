// The plan's errors, warnings and notes. Each takes one line until it is unfolded, to leave room for the changes.

import { byId, counted, element, numeral } from "./elements.js";
import { plan } from "./plan.js";

/** @import { Remark } from "./plan.js" */

const FIRST_REMARKS = 3;
const LABELS = { error: "Error", warning: "Warning", note: "Note" };

export function showRemarks() {
  appendRemarks(FIRST_REMARKS);
  // Nothing else says why a plan has failed.
  byId("remarks").querySelector(".Error")?.setAttribute("open", "");
}

export function showAllRemarks() {
  const first = byId("remarks").childElementCount;
  appendRemarks(plan.remarks.length);
  byId("remarks").querySelectorAll("summary")[first]?.focus();
}

/** Gives a function that puts them back as they were. */
export function unfoldAllRemarks() {
  const before = [...byId("remarks").children];
  byId("remarks").replaceChildren();
  for (const remark of plan.remarks) byId("remarks").appendChild(remarkRow(remark)).open = true;
  return () => {
    byId("remarks").replaceChildren();
    for (const row of before) byId("remarks").append(row);
  };
}

/** @param {number} end */
function appendRemarks(end) {
  const list = byId("remarks");
  for (const remark of plan.remarks.slice(list.childElementCount, end)) list.append(remarkRow(remark));
  /** @type {Map<string, number>} */
  const left = new Map();
  for (const { level } of plan.remarks.slice(end)) left.set(level, (left.get(level) ?? 0) + 1);
  const counts = [...left].map(([level, count]) => counted(count, `more ${level}`));
  byId("more-remarks").hidden = left.size === 0;
  byId("more-remarks").textContent = `Show ${counts.join(" and ")}`;
}

/** @param {Remark} remark */
function remarkRow({ level, title, about, places, prose }) {
  const where = places.length > 1 ? `in ${numeral(places.length)} places` : about;
  const summary = element("summary", "", [
    element("span", "badge", [LABELS[level]]),
    element("b", "", [title]),
    element("span", "gist faint", [[where, prose.split("\n", 1)[0]].filter(Boolean).join(": ")]),
  ]);
  const text = [...places, prose].join("\n").trimEnd();
  return element("details", LABELS[level], text ? [summary, element("pre", "prose", [text])] : [summary]);
}
