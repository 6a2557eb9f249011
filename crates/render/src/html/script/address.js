// Keeps what the reader has chosen after the # of the page's address, so that it can be reloaded and passed on.

/** @import { Change } from "./plan.js" */

/** @typedef {{ search?: string, kind?: string, block?: string, change?: string }} Address */

/** @returns {Address} */
export function readAddress() {
  return Object.fromEntries(new URLSearchParams(location.hash.slice(1)));
}

/** @param {Address} address */
export function writeAddress(address) {
  try {
    history.replaceState(null, "", fragment(address));
  } catch {
    // A page in a sandboxed frame has no address of its own, and works without.
  }
}

/** @param {Address} address */
export function fragment(address) {
  return `#${new URLSearchParams(Object.entries(address).filter(([, value]) => value))}`;
}

/**
 * An object may have both drifted and a change.
 * @param {Change} change
 */
export function linkName({ section, name }) {
  return section === "Drift" ? `drift of ${name}` : name;
}
