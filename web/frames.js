// The boxes of a flame graph. Their children are worked out only when they are wide enough to see.
/** @import {Costs} from "./costs.js" */

export class Frame {
  amount = 0;
  samples = 0;
  start = 0;
  /** The nodes of the call tree that it stands for. @type {number[]} */
  nodes = [];
  /**
   * In the inverted graph, the sampled node from which each of those was reached.
   * @type {number[]}
   */
  origins = [];
  /** @type {Frame[] | undefined} */
  children;

  /** @param {Frame | null} parent @param {number} label */
  constructor(parent, label) {
    this.parent = parent;
    this.label = label;
    /** @type {number} */
    this.depth = parent ? parent.depth + 1 : 0;
  }

  /** The frames from the root to this one. */
  path() {
    const frames = [];
    for (let frame = /** @type {Frame | null} */ (this); frame; frame = frame.parent)
      frames.push(frame);
    return frames.reverse();
  }
}

export class FrameTree {
  /** @param {Costs} costs @param {boolean} inverted */
  constructor(costs, inverted) {
    this.costs = costs;
    this.inverted = inverted;
    this.root = new Frame(null, 0);
    this.root.nodes = [0];
    this.root.amount = costs.total[0];
    this.root.samples = costs.samples[0];
  }

  /** The widest first. @param {Frame} frame */
  childrenOf(frame) {
    if (frame.children) return frame.children;
    frame.children = this.inverted ? this.findCallers(frame) : this.findCallees(frame);
    frame.children.sort((a, b) => b.amount - a.amount || a.label - b.label);
    let start = frame.start;
    for (const child of frame.children) {
      child.start = start;
      start += child.amount;
    }
    return frame.children;
  }

  /** @param {Frame} frame */
  findCallees(frame) {
    const { tree, total, samples } = this.costs;
    const children = [];
    for (let node = tree.firstChild[frame.nodes[0]]; node; node = tree.nextSibling[node]) {
      if (!total[node]) continue;
      const child = new Frame(frame, tree.label[node]);
      child.nodes = [node];
      child.amount = total[node];
      child.samples = samples[node];
      children.push(child);
    }
    return children;
  }

  /** @param {Frame} frame */
  findCallers(frame) {
    const { tree, self, selfSamples } = this.costs;
    /** @type {Map<number, Frame>} */
    const children = new Map();
    /** @param {number} node @param {number} origin */
    const add = (node, origin) => {
      if (!node || !self[origin]) return;
      let child = children.get(tree.label[node]);
      if (!child) children.set(tree.label[node], (child = new Frame(frame, tree.label[node])));
      child.nodes.push(node);
      child.origins.push(origin);
      child.amount += self[origin];
      child.samples += selfSamples[origin];
    };
    if (frame.parent) frame.nodes.forEach((node, i) => add(tree.parent[node], frame.origins[i]));
    else for (let node = 1; node < tree.size; node++) add(node, node);
    frame.nodes = [];
    frame.origins = [];
    return [...children.values()];
  }

  /** The nearest that this tree has to a frame of another. @param {Frame} other */
  follow(other) {
    let frame = this.root;
    for (const { label } of other.path().slice(1)) {
      const child = this.childrenOf(frame).find((candidate) => candidate.label === label);
      if (!child) break;
      frame = child;
    }
    return frame;
  }

  /**
   * What is seen when `zoomed` fills the width, row by row.
   * @param {Frame} zoomed
   * @param {number} least amount
   */
  rows(zoomed, least) {
    const rows = zoomed.path().map((frame) => [frame]);
    for (;;) {
      const row = rows[rows.length - 1].flatMap((frame) =>
        this.childrenOf(frame).filter((child) => child.amount >= least),
      );
      if (!row.length) return rows;
      rows.push(row);
    }
  }
}
