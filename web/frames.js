// The boxes of a flame graph. Their children are worked out only when they are wide enough to see.
import { functionKey } from "./data.js";
/** @import {Costs} from "./costs.js" */
/** @import {Profile} from "./data.js" */

/** A function at the end of one call path, whether or not it is inlined there. */
export class Frame {
  amount = 0;
  samples = 0;
  inlinedSamples = 0;
  /** In a comparison, the amount on the side that is not drawn. */
  otherAmount = 0;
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

  /** @param {Frame | null} parent @param {number} id The function. */
  constructor(parent, id) {
    this.parent = parent;
    this.id = id;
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

/** A few letters that stand for a function in the address of a zoom (FNV-1a). @param {string} key */
export function tagOf(key) {
  let hash = 0x811c9dc5;
  for (let i = 0; i < key.length; i++) hash = Math.imul(hash ^ key.charCodeAt(i), 0x01000193);
  return (hash >>> 0).toString(36);
}

export class FrameTree {
  /**
   * @param {Profile} profile
   * @param {Costs} costs
   * @param {Costs | null} other In a comparison, the side that is not drawn.
   * @param {boolean} inverted
   * @param {number} focus The function at which the graph starts unless it is inverted, or 0.
   */
  constructor(profile, costs, other, inverted, focus) {
    this.profile = profile;
    this.costs = costs;
    this.other = other;
    this.inverted = inverted;
    this.focus = inverted ? 0 : focus;
    this.root = new Frame(null, 0);
    this.root.nodes = [0];
    this.root.amount = costs.total[0];
    this.root.samples = costs.samples[0];
    this.root.otherAmount = other?.total[0] ?? 0;
  }

  /** The widest first. @param {Frame} frame */
  childrenOf(frame) {
    if (frame.children) return frame.children;
    const { costs, other, inverted } = this;
    const amounts = inverted ? costs.self : costs.total;
    const samples = inverted ? costs.selfSamples : costs.samples;
    const otherAmounts = inverted ? other?.self : other?.total;
    /** @type {Map<number, Frame>} */
    const children = new Map();
    this.visitChildren(frame, (node, origin) => {
      if (!node || !(amounts[origin] || otherAmounts?.[origin])) return;
      const label = costs.tree.label[node];
      let child = children.get(label >> 1);
      if (!child) children.set(label >> 1, (child = new Frame(frame, label >> 1)));
      child.nodes.push(node);
      if (inverted) child.origins.push(origin);
      child.amount += amounts[origin];
      child.samples += samples[origin];
      child.inlinedSamples += (label & 1) * samples[origin];
      child.otherAmount += otherAmounts?.[origin] ?? 0;
    });
    frame.nodes = [];
    frame.origins = [];

    frame.children = [...children.values()].filter((child) => child.amount);
    frame.children.sort((a, b) => b.amount - a.amount || a.id - b.id);
    let start = frame.start;
    for (const child of frame.children) {
      child.start = start;
      start += child.amount;
    }
    return frame.children;
  }

  /**
   * Visits the nodes of the row below a frame, each with the node that has its cost.
   * @param {Frame} frame
   * @param {(node: number, origin: number) => void} visit
   */
  visitChildren(frame, visit) {
    const { size, parent, label, firstChild, nextSibling } = this.costs.tree;
    if (this.inverted && frame.parent) {
      frame.nodes.forEach((node, i) => visit(parent[node], frame.origins[i]));
    } else if (this.inverted) {
      for (let node = 1; node < size; node++) visit(node, node);
    } else {
      const focus = frame.parent ? 0 : this.focus;
      const pending = [...frame.nodes];
      for (let above; (above = pending.pop()) !== undefined;)
        for (let node = firstChild[above]; node; node = nextSibling[node]) {
          if (focus && label[node] >> 1 !== focus) pending.push(node);
          else visit(node, node);
        }
    }
  }

  /** @param {Frame} frame */
  tagOfFrame(frame) {
    return tagOf(functionKey(this.profile.functions[frame.id]));
  }

  /** Names a frame in the address, in a way that holds in any tree. @param {Frame} frame */
  keyOf(frame) {
    return frame
      .path()
      .slice(1)
      .map((step) => this.tagOfFrame(step))
      .join(".");
  }

  /** The frame with that key, or the nearest above it that this tree has. @param {string} key */
  find(key) {
    const tags = key ? key.split(".") : [];
    return this.descend(tags, (child, tag) => this.tagOfFrame(child) === tag);
  }

  /** @template Step @param {Step[]} steps @param {(child: Frame, step: Step) => boolean} test */
  descend(steps, test) {
    let frame = this.root;
    for (const step of steps) {
      const child = this.childrenOf(frame).find((candidate) => test(candidate, step));
      if (!child) break;
      frame = child;
    }
    return frame;
  }

  /**
   * The matching frames that have no match above them, however narrow, the widest first. Each is
   * given as a function that finds it, since making them all would take long.
   * @param {boolean[]} matches By function.
   */
  findMatches(matches) {
    const { tree, self, total } = this.costs;
    // Nodes that make the same frame get the same path: a function, after an earlier path or -1.
    /** @type {{id: number, earlier: number, amount: number}[]} */
    const paths = [];
    /** @type {Map<number, number>} */
    const known = new Map();
    /** @param {number} earlier @param {number} id */
    const extend = (earlier, id) => {
      const key = earlier * matches.length + id;
      if (!known.has(key)) known.set(key, paths.push({ id, earlier, amount: 0 }) - 1);
      return known.get(key) ?? -1;
    };
    const pathOf = new Int32Array(tree.size).fill(-1);
    const isBelowMatch = new Uint8Array(tree.size);
    for (let node = 1; node < tree.size; node++) {
      if (!total[node]) continue;
      const [id, parent] = [tree.label[node] >> 1, tree.parent[node]];
      const above = pathOf[parent];
      if (this.inverted) {
        if (!matches[id] && above < 0) continue;
        pathOf[node] = extend(matches[id] ? -1 : above, id);
        paths[pathOf[node]].amount += self[node];
      } else if (isBelowMatch[parent]) {
        isBelowMatch[node] = 1;
      } else if (above >= 0 || !this.focus || id === this.focus) {
        pathOf[node] = extend(above, id);
        isBelowMatch[node] = Number(matches[id]);
        if (matches[id]) paths[pathOf[node]].amount += total[node];
      }
    }
    const found = paths.filter((path) => path.amount).sort((a, b) => b.amount - a.amount);
    return found.map((last) => () => {
      const ids = [];
      for (let path = last; path; path = paths[path.earlier]) ids.push(path.id);
      return this.descend(this.inverted ? ids : ids.reverse(), (child, id) => child.id === id);
    });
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
