// The choice of a process and a thread.
import { control, percent } from "./dom.js";
/** @import {Profile, Thread} from "./data.js" */

/** A list has only the busiest, since a very long one is slow to show. */
const MAX_CHOICES = 2000;

/** @param {Thread} thread */
const processKey = (thread) => `${thread.recording}:${thread.pid}`;
/** @param {Thread} thread */
const threadKey = (thread) => `${processKey(thread)}:${thread.tid}:${thread.name}`;

export class ThreadFilter {
  processes = control("process", HTMLSelectElement);
  threads = control("thread", HTMLSelectElement);

  /** @param {Profile} profile @param {() => void} onChange */
  constructor(profile, onChange) {
    const { cells } = (this.profile = profile);
    this.weights = new Float64Array(profile.threads.length);
    for (let i = 0; i < cells.size; i++) this.weights[cells.thread[i]] += cells.weight[i];

    const all = this.fill(this.processes, processKey, (t) => `${t.process} ${t.pid}`);
    this.busiestProcess = all[0]?.thread.process ?? "";
    this.listThreads();
    this.threads.onchange = onChange;
    this.processes.onchange = () => {
      this.listThreads();
      onChange();
    };
  }

  listThreads() {
    this.fill(this.threads, threadKey, (thread) => `${thread.name} ${thread.tid}`);
  }

  /** @param {Thread} thread */
  inProcess(thread) {
    return !this.processes.value || this.processes.value === processKey(thread);
  }

  /**
   * @param {HTMLSelectElement} list
   * @param {(thread: Thread) => string} keyOf
   * @param {(thread: Thread) => string} nameOf
   */
  fill(list, keyOf, nameOf) {
    /** @type {Map<string, {thread: Thread, weight: number}>} */
    const groups = new Map();
    this.profile.threads.forEach((thread, i) => {
      const weight = (groups.get(keyOf(thread))?.weight ?? 0) + this.weights[i];
      if (this.inProcess(thread)) groups.set(keyOf(thread), { thread, weight });
    });
    const busiest = [...groups.values()].sort((a, b) => b.weight - a.weight).slice(0, MAX_CHOICES);
    const note = groups.size > MAX_CHOICES ? `; the busiest ${MAX_CHOICES} are listed` : "";
    list.replaceChildren(new Option(`All (${groups.size}${note})`, ""));
    for (const { thread, weight } of busiest)
      list.add(
        new Option(`${nameOf(thread)} (${percent(weight, this.profile.weight)})`, keyOf(thread)),
      );
    return busiest;
  }

  /** For each thread of the profile, whether it is chosen. */
  chosen() {
    const key = this.threads.value;
    return this.profile.threads.map((t) => this.inProcess(t) && (!key || key === threadKey(t)));
  }
}
