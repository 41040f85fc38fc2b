// What the chosen samples cost, by node and by function. Recursion counts once.
/** @import {Profile} from "./data.js" */
/** @import {Stacks} from "./stacks.js" */

export class Costs {
  /**
   * @param {Profile} profile
   * @param {Stacks} stacks
   * @param {boolean[]} threads Whether each is chosen.
   * @param {number} from The first slice.
   * @param {number} to The slice after the last.
   */
  constructor(profile, stacks, threads, from, to) {
    const { cells } = profile;
    const { tree, ends } = stacks;
    this.tree = tree;
    this.self = new Float64Array(tree.size);
    this.selfSamples = new Float64Array(tree.size);
    for (let i = 0; i < cells.size; i++) {
      const node = ends[cells.node[i]];
      if (node < 0 || !threads[cells.thread[i]] || cells.slice[i] < from || cells.slice[i] >= to)
        continue;
      this.self[node] += cells.amount[i];
      this.selfSamples[node] += cells.samples[i];
    }
    this.total = this.self.slice();
    this.samples = this.selfSamples.slice();
    for (let node = tree.size - 1; node > 0; node--) {
      if (!this.samples[node] && !this.total[node]) continue;
      this.total[tree.parent[node]] += this.total[node];
      this.samples[tree.parent[node]] += this.samples[node];
    }

    this.functionSelf = new Float64Array(profile.functions.length);
    for (let node = 1; node < tree.size; node++)
      this.functionSelf[tree.label[node] >> 1] += this.self[node];
    this.functionTotal = this.sumByKey(profile.functions.length, (node) => tree.label[node] >> 1);
  }

  /**
   * For each key, the cost of the stacks that have a node with that key.
   * @param {number} keyCount
   * @param {(node: number) => number} keyOf Negative for none.
   */
  sumByKey(keyCount, keyOf, amounts = this.total) {
    const { parent, firstChild, nextSibling } = this.tree;
    const sums = new Float64Array(keyCount);
    const onPath = new Int32Array(keyCount);
    for (let node = firstChild[0]; node;) {
      const key = keyOf(node);
      if (key >= 0 && onPath[key]++ === 0) sums[key] += amounts[node];
      let next = amounts[node] ? firstChild[node] : 0;
      for (; node && !next; node = parent[node]) {
        const left = keyOf(node);
        if (left >= 0) onPath[left]--;
        next = nextSibling[node];
      }
      node = next;
    }
    return sums;
  }

  /** The cost of the calls to and from a function, by the other function. @param {number} id */
  neighbours(id) {
    const { label, parent } = this.tree;
    const count = this.functionSelf.length;
    const callee = (/** @type {number} */ node) => label[node] >> 1;
    const caller = (/** @type {number} */ node) => label[parent[node]] >> 1;
    return {
      callers: this.sumByKey(count, (node) => (callee(node) === id ? caller(node) : -1)),
      callees: this.sumByKey(count, (node) => (caller(node) === id ? callee(node) : -1)),
    };
  }

  /** The cost of the stacks that have any of the functions. @param {boolean[]} chosen */
  covered(chosen) {
    const keyOf = (/** @type {number} */ node) => (chosen[this.tree.label[node] >> 1] ? 0 : -1);
    return {
      amount: this.sumByKey(1, keyOf)[0],
      samples: this.sumByKey(1, keyOf, this.samples)[0],
    };
  }
}

/** The indexes of the amounts above 0, largest first. @param {Float64Array} amounts */
export function ranked(amounts) {
  return [...amounts.keys()].filter((i) => amounts[i] > 0).sort((a, b) => amounts[b] - amounts[a]);
}
