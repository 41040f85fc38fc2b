// The choice of a process and a thread.
import { control } from "./dom.js";
import { percent } from "./format.js";
import { memo } from "./memo.js";
/** @import {Update} from "./address.js" */
/** @import {Profile, Thread} from "./data.js" */
/** @import {View} from "./view.js" */

/** A list has only the busiest, since a very long one is slow to show. */
const MAX_CHOICES = 2000;

/** @param {Thread} thread @param {number} id */
const inRecording = (thread, id) => (thread.recording ? `${id}.${thread.recording}` : `${id}`);
/** @param {Thread} thread */
const processKey = (thread) => inRecording(thread, thread.pid);
/** A thread that was renamed has one key for each name. @param {Thread} thread */
export const threadKey = (thread) => `${inRecording(thread, thread.tid)}:${thread.name}`;

/**
 * For each thread of the profile, whether it is chosen. An empty key chooses all.
 * @param {Profile} profile @param {string} process @param {string} thread @param {string} side
 */
export const chooseThreads = (profile, process, thread, side) =>
  profile.threads.map(
    (other) =>
      (!process || process === processKey(other)) &&
      (!thread || thread === threadKey(other)) &&
      (!side || side === other.side),
  );

const threadAmounts = memo((/** @type {Profile} */ { threads, cells }) => {
  const amounts = new Float64Array(threads.length);
  for (let i = 0; i < cells.size; i++) amounts[cells.thread[i]] += cells.amount[i];
  return amounts;
});

/**
 * Sums the chosen threads by key, the busiest group first. A process changes its name with each
 * program that it runs, so a group is named after its `busiest` member.
 * @param {Profile} profile
 * @param {boolean[]} chosen
 * @param {(thread: Thread) => string} keyOf
 */
export function groupThreads(profile, chosen, keyOf, amounts = threadAmounts(profile)) {
  /** @type {Map<string, {key: string, busiest: Thread, members: number[], amount: number}>} */
  const groups = new Map();
  const ids = [...amounts.keys()]
    .filter((id) => chosen[id])
    .sort((a, b) => amounts[b] - amounts[a]);
  for (const id of ids) {
    const key = keyOf(profile.threads[id]);
    const group = groups.get(key) ?? { key, busiest: profile.threads[id], members: [], amount: 0 };
    group.members.push(id);
    group.amount += amounts[id];
    groups.set(key, group);
  }
  return [...groups.values()].sort((a, b) => b.amount - a.amount);
}

/**
 * @param {HTMLSelectElement} list
 * @param {Profile} profile
 * @param {ReturnType<typeof groupThreads>} groups
 * @param {(thread: Thread) => string} nameOf
 */
function listGroups(list, profile, groups, nameOf) {
  const note = groups.length > MAX_CHOICES ? `; the busiest ${MAX_CHOICES} are listed` : "";
  list.replaceChildren(new Option(`All (${groups.length}${note})`, ""));
  for (const { key, busiest, amount } of groups.slice(0, MAX_CHOICES))
    list.add(new Option(`${nameOf(busiest)} (${percent(amount, profile.amount)})`, key));
}

/** The address may name one that has no samples of this event. @param {HTMLSelectElement} list @param {string} key */
function selectKey(list, key) {
  list.value = key;
  if (list.selectedIndex < 0) list.add(new Option(key, key, true, true));
}

export class ThreadFilter {
  processes = control("process", HTMLSelectElement);
  threads = control("thread", HTMLSelectElement);

  /** @param {Update} update */
  constructor(update) {
    this.processes.onchange = () => update({ process: this.processes.value, thread: "" });
    this.threads.onchange = () => update({ thread: this.threads.value });
  }

  /** @param {View} view */
  show({ profile, state, inProcess }) {
    this.listProcesses(profile);
    this.listThreads(profile, inProcess);
    selectKey(this.processes, state.process);
    selectKey(this.threads, state.thread);
  }

  listProcesses = memo((/** @type {Profile} */ profile) => {
    const groups = groupThreads(profile, chooseThreads(profile, "", "", ""), processKey);
    listGroups(this.processes, profile, groups, (thread) => `${thread.process} ${thread.pid}`);
  });

  listThreads = memo((/** @type {Profile} */ profile, /** @type {boolean[]} */ inProcess) => {
    const groups = groupThreads(profile, inProcess, threadKey);
    listGroups(this.threads, profile, groups, (thread) => `${thread.name} ${thread.tid}`);
  });
}
