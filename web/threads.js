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
    this.amounts = new Float64Array(profile.threads.length);
    for (let i = 0; i < cells.size; i++) this.amounts[cells.thread[i]] += cells.amount[i];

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
    /** @type {Map<string, {thread: Thread, amount: number}>} */
    const groups = new Map();
    this.profile.threads.forEach((thread, i) => {
      const amount = (groups.get(keyOf(thread))?.amount ?? 0) + this.amounts[i];
      if (this.inProcess(thread)) groups.set(keyOf(thread), { thread, amount });
    });
    const busiest = [...groups.values()].sort((a, b) => b.amount - a.amount).slice(0, MAX_CHOICES);
    const note = groups.size > MAX_CHOICES ? `; the busiest ${MAX_CHOICES} are listed` : "";
    list.replaceChildren(new Option(`All (${groups.size}${note})`, ""));
    for (const { thread, amount } of busiest)
      list.add(
        new Option(`${nameOf(thread)} (${percent(amount, this.profile.amount)})`, keyOf(thread)),
      );
    return busiest;
  }

  /** For each thread of the profile, whether it is chosen. */
  chosen() {
    const key = this.threads.value;
    return this.profile.threads.map((t) => this.inProcess(t) && (!key || key === threadKey(t)));
  }
}
