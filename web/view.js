// Works out, from a profile and the user's choices, what all the parts of the page show.
import { Costs, ranked } from "./costs.js";
import { findFunction, FIRST_FUNCTION, isRealFunction } from "./data.js";
import { FrameTree } from "./frames.js";
import { memo } from "./memo.js";
import { findRange } from "./range.js";
import { editStacks } from "./stacks.js";
import { chooseThreads } from "./threads.js";
/** @import {State} from "./address.js" */
/** @import {Profile} from "./data.js" */
/** @import {Outcome} from "./matcher.js" */

/** @typedef {ReturnType<typeof makeView>} View */

/**
 * The functions of the table, in its order.
 * @param {Profile} profile @param {Costs} costs @param {boolean[] | null} matches @param {boolean} byTotal
 */
function listFunctions(profile, costs, matches, byTotal) {
  if (profile.comparison) return [...profile.changes.keys()].filter((id) => matches?.[id] ?? true);
  const self = costs.functionSelf;
  const ids = ranked(costs.functionTotal).filter(
    (id) => matches?.[id] ?? (id >= FIRST_FUNCTION || self[id]),
  );
  return byTotal ? ids : ids.sort((a, b) => self[b] - self[a]);
}

/** @param {ConstructorParameters<typeof Costs>} given */
const makeCosts = (...given) => new Costs(...given);
/** @param {ConstructorParameters<typeof FrameTree>} given */
const makeFrames = (...given) => new FrameTree(...given);

// Each gives the same object while its inputs stay the same, which tells a part that it is up to date.
const remembered = {
  stacks: memo(editStacks),
  inProcess: memo(chooseThreads),
  threads: memo(chooseThreads),
  otherThreads: memo(chooseThreads),
  costs: memo(makeCosts),
  otherCosts: memo(makeCosts),
  frames: memo(makeFrames),
  functions: memo(listFunctions),
};

/** @param {Profile} profile @param {State} given @param {Outcome} outcome Of the search. */
export function makeView(profile, given, outcome) {
  // A verdict is about whole recordings, so a comparison has no filters.
  const state = profile.comparison
    ? { ...given, process: "", thread: "", focus: "", hide: "" }
    : given;
  const sides = state.side === "before" ? ["before", "after"] : ["after", "before"];
  const [side, otherSide] = profile.comparison ? sides : ["", ""];
  const range = findRange(profile, state);
  const stacks = remembered.stacks(profile, state.focus, state.hide);
  const inProcess = remembered.inProcess(profile, state.process, "", "");
  const threads = remembered.threads(profile, state.process, state.thread, side);
  const costs = remembered.costs(profile, stacks, threads, range.from, range.to);
  const otherThreads = remembered.otherThreads(profile, "", "", otherSide);
  const otherCosts = otherSide
    ? remembered.otherCosts(profile, stacks, otherThreads, range.from, range.to)
    : null;
  const frames = remembered.frames(profile, costs, otherCosts, !!state.inverted, stacks.focus);
  const { matches } = outcome;
  const functions = remembered.functions(profile, costs, matches, state.sort === "total");
  const asked = findFunction(profile, state.function);
  const hasCost = costs.functionTotal[asked] || otherCosts?.functionTotal[asked];
  return {
    profile,
    state,
    side,
    range,
    stacks,
    inProcess,
    threads,
    costs,
    otherCosts,
    frames,
    zoomed: frames.find(state.zoom),
    outcome,
    matches,
    functions,
    /** The function whose details are shown. The table's first real one stands in; 0 if there is none. */
    chosen: hasCost ? asked : (functions.find((id) => isRealFunction(profile, id)) ?? functions[0] ?? 0),
  };
}
