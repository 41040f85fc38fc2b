// Focus and hide, which work as --focus and --hide do.
import { CUT, findFunction, HIDDEN, linkTree } from "./data.js";
/** @import {Profile} from "./data.js" */

/** @typedef {ReturnType<typeof editStacks>} Stacks */

/**
 * Gives the call tree without the hidden functions. Its nodes keep their numbers, so siblings may
 * have the same function. `ends` says for each node where a stack that ended there ends now, or is
 * -1 if that stack lacks the function in focus.
 * @param {Profile} profile
 * @param {string} focusKey Empty for none.
 * @param {string} hiddenKeys One on each line.
 */
export function editStacks(profile, focusKey, hiddenKeys) {
  const focus = focusKey ? findFunction(profile, focusKey) : 0;
  const hidden = new Set(hiddenKeys.split("\n").map((key) => findFunction(profile, key)));
  const original = profile.tree;
  const parent = original.parent.slice();
  const label = original.label.slice();
  const nearestShown = new Int32Array(original.size);
  const ends = new Int32Array(original.size);
  ends[0] = focus ? -1 : 0;
  for (let node = 1; node < original.size; node++) {
    const id = label[node] >> 1;
    const caller = nearestShown[original.parent[node]];
    let end = node;
    parent[node] = caller;
    nearestShown[node] = hidden.has(id) ? caller : node;
    const hasCaller = caller > 0 && label[caller] !== 2 * CUT;
    if (hidden.has(id) && hasCaller) [parent[node], end] = [-1, caller];
    else if (hidden.has(id)) label[node] = 2 * HIDDEN;
    ends[node] = id === focus || ends[original.parent[node]] >= 0 ? end : -1;
  }
  return { tree: linkTree(parent, label), ends, focus: hidden.has(focus) ? 0 : Math.max(focus, 0) };
}
