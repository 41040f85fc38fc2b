// Focus and hide: the buttons that do it to a function, and the chips that undo it.
import { findFunction, FIRST_FUNCTION, functionKey } from "./data.js";
import { button, byId, control, make, refill } from "./dom.js";
import { tagOf } from "./frames.js";
import { memo } from "./memo.js";
import { namesOf } from "./names.js";
/** @import {Update} from "./address.js" */
/** @import {Profile} from "./data.js" */
/** @import {View} from "./view.js" */

/**
 * Makes the buttons `focus-OWNER` and `hide-OWNER` work on a function.
 * @param {string} owner @param {View} view @param {number} id @param {Update} update
 */
export function offerEdits(owner, { profile, state }, id, update) {
  const key = functionKey(profile.functions[id]);
  const focus = control(`focus-${owner}`, HTMLButtonElement);
  const hide = control(`hide-${owner}`, HTMLButtonElement);
  hide.disabled = id < FIRST_FUNCTION || Boolean(profile.comparison);
  focus.disabled = hide.disabled || state.focus === key;
  focus.title = "Keep only the samples that have this function, and start the graph at it";
  hide.title = "Take this function out of all stacks; its cost goes to its callers";
  focus.onclick = () => update({ focus: key, zoom: "" });
  hide.onclick = () => {
    const otherSteps = state.zoom.split(".").filter((tag) => tag !== tagOf(key));
    update({
      hide: state.hide ? `${state.hide}\n${key}` : key,
      zoom: key === state.focus ? "" : otherSteps.join("."),
    });
  };
}

/** @param {Profile} profile @param {string} what @param {string} key @param {() => void} undo */
function makeChip(profile, what, key, undo) {
  const id = findFunction(profile, key);
  const names = id < 0 ? [key.replace(/@[^@]*$/, "")] : namesOf(profile, id);
  const chip = button("chip", undo, `${what}: `, make("span", "", names[names.length - 1]), " ×");
  chip.title = `${names[0]}: press to undo`;
  return chip;
}

/** @param {Profile} profile @param {string} focus @param {string} hide @param {Update} update */
function listChips(profile, focus, hide, update) {
  const hidden = hide ? hide.split("\n") : [];
  const chips = hidden.map((key) => {
    const others = hidden.filter((other) => other !== key).join("\n");
    return makeChip(profile, "Hidden", key, () => update({ hide: others, zoom: "" }));
  });
  if (focus)
    chips.unshift(makeChip(profile, "Focus", focus, () => update({ focus: "", zoom: "" })));
  refill(byId("edits"), chips);
}

export const showEdits = memo(listChips);
