// What the timeline shows: a lane for all the chosen threads, and one for each busy thread.
import { colourOf } from "./data.js";
import { groupThreads, threadKey } from "./threads.js";
/** @import {Profile} from "./data.js" */
/** @import {Stacks} from "./stacks.js" */

/**
 * @typedef {object} Lane
 * @property {string} key Of its thread.
 * @property {string} name
 * @property {number} amount
 * @property {Float64Array} heights For each slice, the amount in each layer.
 */

const KINDS = ["jit", "inlined", "native", "kernel", "other"];
const STATES = ["running", "runnable", "sleeping", "disk"];
const SLEEPING = STATES.indexOf("sleeping");
/** The colours that are stacked in each slice of a lane, from the bottom up. */
export const LAYERS = [...KINDS, ...STATES];

/** A thread is busy if it has this part of the cost of the busiest. */
const BUSY_PART = 0.02;
const MAX_LANES = 200;

/**
 * Gives a function that says to which layer a cell belongs: that of the kind of its sampled code,
 * or where there are waits, that of its state.
 * @param {Profile} profile @param {Stacks} stacks
 */
function layerFinder(profile, { tree, ends }) {
  if (profile.hasWaits)
    return (/** @type {number} */ cell) => KINDS.length + profile.cells.state[cell];
  const layers = tree.label.map((label) =>
    LAYERS.indexOf(colourOf(profile, label >> 1, Boolean(label & 1))),
  );
  return (/** @type {number} */ cell) => layers[ends[profile.cells.node[cell]]];
}

/**
 * Sums the cells that are in focus into new lanes.
 * @param {Profile} profile
 * @param {Stacks} stacks
 * @param {{key: string, name: string, members: number[]}[]} groups Of threads; one for each lane.
 * @returns {Lane[]}
 */
function fillLanes(profile, stacks, groups) {
  const { cells, slices } = profile;
  const layerOf = layerFinder(profile, stacks);
  /** @type {Lane[]} */
  const laneOfThread = new Array(profile.threads.length);
  const lanes = groups.map(({ key, name, members }) => {
    const lane = { key, name, amount: 0, heights: new Float64Array(slices * LAYERS.length) };
    for (const thread of members) laneOfThread[thread] = lane;
    return lane;
  });
  for (let cell = 0; cell < cells.size; cell++) {
    const lane = laneOfThread[cells.thread[cell]];
    if (!lane || stacks.ends[cells.node[cell]] < 0) continue;
    lane.amount += cells.amount[cell];
    lane.heights[cells.slice[cell] * LAYERS.length + layerOf(cell)] += cells.amount[cell];
  }
  return lanes;
}

/** @param {Profile} profile @param {Stacks} stacks @param {boolean[]} threads Whether each is chosen. */
export function sumLane(profile, stacks, threads) {
  const members = [...threads.keys()].filter((thread) => threads[thread]);
  return fillLanes(profile, stacks, [{ key: "", name: "", members }])[0];
}

/**
 * The busiest first; none if there is only one thread.
 * @param {Profile} profile @param {Stacks} stacks @param {boolean[]} threads Whether each may have one.
 */
export function threadLanes(profile, stacks, threads) {
  const { cells } = profile;
  const amounts = new Float64Array(threads.length);
  for (let cell = 0; cell < cells.size; cell++) {
    // Sleep counts for little, so that the threads that also did work come first.
    const weight = cells.state[cell] === SLEEPING ? BUSY_PART : 1;
    if (stacks.ends[cells.node[cell]] >= 0)
      amounts[cells.thread[cell]] += weight * cells.amount[cell];
  }
  const groups = groupThreads(profile, threads, threadKey, amounts);
  if (groups.length < 2) return [];
  const busy = groups.filter(({ amount }) => amount && amount >= BUSY_PART * groups[0].amount);
  const named = busy
    .slice(0, MAX_LANES)
    .map((group) => ({ ...group, name: `${group.busiest.name} ${group.busiest.tid}` }));
  return fillLanes(profile, stacks, named);
}

/** The largest amount that any of the lanes has in one slice. @param {Lane[]} lanes */
export function highestSlice(lanes) {
  let highest = 1;
  for (const { heights } of lanes)
    for (let at = 0; at < heights.length; at += LAYERS.length) {
      const sum = heights.subarray(at, at + LAYERS.length).reduce((a, b) => a + b);
      highest = Math.max(highest, sum);
    }
  return highest;
}
