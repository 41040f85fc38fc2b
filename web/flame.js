// The flame graph: drawing, the pointer and the keys. Only the rows in view are drawn.
import { kindOf } from "./data.js";
import { beginDrawing, byId, control, counted, duration, make, percent } from "./dom.js";
import { FrameTree } from "./frames.js";
/** @import {Costs} from "./costs.js" */
/** @import {Profile} from "./data.js" */
/** @import {Frame} from "./frames.js" */

const ROW_HEIGHT = 18;
const CALLERS_IN_VIEW = 3;
const NARROWEST_FRAME = 0.5;
const NARROWEST_LABEL = 28;

export class FlameGraph {
  canvas = control("flame", HTMLCanvasElement);
  scroller = byId("flame-scroller");
  tooltip = byId("tooltip");
  /** @type {Frame[][]} */
  rows = [];
  leastAmount = 0;
  /** By function, during a search. @type {boolean[] | null} */
  matches = null;

  /** @param {Profile} profile @param {Costs} costs @param {(id: number) => void} onChoose */
  constructor(profile, costs, onChoose) {
    this.profile = profile;
    this.onChoose = onChoose;
    this.tree = new FrameTree(costs, false);
    this.zoomed = this.selected = this.tree.root;

    this.canvas.onclick = (event) => {
      const frame = this.frameAt(event);
      if (frame) this.zoom(frame);
    };
    this.canvas.onpointermove = (event) => this.hover(event);
    this.canvas.onpointerleave = () => (this.tooltip.hidden = true);
    this.canvas.onkeydown = (event) => this.press(event);
    this.scroller.onscroll = () => this.draw();
    byId("reset-zoom").onclick = () => this.zoom(this.tree.root);
    addEventListener("resize", () => this.layOut());
  }

  /** Keeps the zoom as far as it can. @param {Costs} costs @param {boolean} inverted */
  show(costs, inverted) {
    const turned = inverted !== this.tree.inverted;
    this.tree = new FrameTree(costs, inverted);
    this.zoomed = turned ? this.tree.root : this.tree.follow(this.zoomed);
    this.selected = turned ? this.tree.root : this.tree.follow(this.selected);
    if (turned) this.scroller.scrollTop = 0;
    this.layOut();
  }

  /** @param {boolean[] | null} matches */
  highlight(matches) {
    this.matches = matches;
    this.draw();
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.zoomed = frame;
    this.layOut();
    this.scroller.scrollTop = (frame.depth - CALLERS_IN_VIEW) * ROW_HEIGHT;
    this.select(frame);
  }

  /** @param {Frame} frame */
  select(frame) {
    this.selected = frame;
    const top = frame.depth * ROW_HEIGHT;
    const lowest = top + ROW_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.max(lowest, Math.min(top, this.scroller.scrollTop));
    this.describeSelection();
    this.draw();
    if (frame.parent) this.onChoose(frame.label >> 1);
  }

  layOut() {
    this.leastAmount =
      (this.zoomed.amount * NARROWEST_FRAME) / Math.max(this.canvas.clientWidth, 1);
    this.rows = this.tree.rows(this.zoomed, this.leastAmount);
    byId("flame-extent").style.height = `${(this.rows.length + 1) * ROW_HEIGHT}px`;
    this.canvas.style.height = "0";
    this.canvas.style.height = `${this.scroller.clientHeight}px`;
    control("reset-zoom", HTMLButtonElement).disabled = !this.zoomed.parent;
    this.describeSelection();
    this.draw();
  }

  /** Its left edge and width, as parts of the graph's width. @param {Frame} frame */
  span(frame) {
    const { start, amount, depth } = this.zoomed;
    return frame.depth <= depth ? [0, 1] : [(frame.start - start) / amount, frame.amount / amount];
  }

  draw() {
    const drawing = beginDrawing(this.canvas);
    const top = this.scroller.scrollTop;
    const inView = this.rows.slice(top / ROW_HEIGHT, (top + drawing.height) / ROW_HEIGHT + 1);
    for (const frame of inView.flat()) {
      const y = frame.depth * ROW_HEIGHT - top;
      this.drawFrame(drawing, frame, y);
      if (frame.depth >= this.zoomed.depth) this.drawRemainder(drawing, frame, y + ROW_HEIGHT);
    }
  }

  /**
   * One band for the children that are too narrow to draw, lest they pass for the frame's own cost.
   * @param {ReturnType<typeof beginDrawing>} drawing @param {Frame} frame @param {number} y
   */
  drawRemainder({ pen, width, colour }, frame, y) {
    const narrow = this.tree.childrenOf(frame).filter((child) => child.amount < this.leastAmount);
    if (!narrow.length) return;
    /** @param {Frame[]} frames @param {string} name @param {number} alpha */
    const fill = (frames, name, alpha) => {
      const part = frames.reduce((sum, child) => sum + child.amount, 0) / this.zoomed.amount;
      pen.globalAlpha = alpha;
      pen.fillStyle = colour(name);
      pen.fillRect(this.span(narrow[0])[0] * width, y, part * width, ROW_HEIGHT - 1);
    };
    fill(narrow, "other", 0.35);
    fill(
      narrow.filter((child) => this.matches?.[child.label >> 1]),
      "match",
      1,
    );
  }

  /** @param {ReturnType<typeof beginDrawing>} drawing @param {Frame} frame @param {number} y */
  drawFrame({ pen, width: fullWidth, colour }, frame, y) {
    const [x, outer] = this.span(frame).map((part) => part * fullWidth);
    const width = outer > 3 ? outer - 1 : outer;
    const id = frame.label >> 1;
    const matched = this.matches?.[id];
    const faded = this.matches ? !matched : frame.depth < this.zoomed.depth;
    pen.globalAlpha = faded ? 0.3 : 1 - ((id * 7) % 5) * 0.04;
    pen.fillStyle = colour(matched ? "match" : kindOf(this.profile, frame.label));
    pen.beginPath();
    pen.roundRect(x, y, width, ROW_HEIGHT - 1, width > 6 ? 2 : 0);
    pen.fill();
    pen.globalAlpha = 1;
    if (frame === this.selected && frame.parent) {
      pen.strokeStyle = colour("text");
      pen.lineWidth = 1.5;
      pen.stroke();
    }
    if (width < NARROWEST_LABEL) return;
    pen.fillStyle = colour(faded ? "text" : "on-frame");
    pen.fillText(shorten(pen, this.profile.functions[id][0], width - 8), x + 4, y + 12.5);
  }

  /** @param {MouseEvent} event */
  frameAt(event) {
    const at = event.offsetX / this.canvas.clientWidth;
    const row = this.rows[Math.floor((event.offsetY + this.scroller.scrollTop) / ROW_HEIGHT)];
    return row?.find((frame) => {
      const [left, width] = this.span(frame);
      return at >= left && at < left + width;
    });
  }

  /** @param {Frame} frame */
  describe(frame) {
    const [name, image] = this.profile.functions[frame.label >> 1];
    const facts = [
      percent(frame.amount, this.tree.root.amount),
      counted(frame.samples, "sample"),
      this.profile.inNanoseconds && duration(frame.amount),
      image,
      frame.label & 1 && "inlined",
    ];
    return [make("b", "", name), " ", make("span", "dim", facts.filter(Boolean).join(" · "))];
  }

  describeSelection() {
    byId("frame").replaceChildren(...this.describe(this.selected));
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const frame = this.frameAt(event);
    this.tooltip.hidden = !frame;
    if (!frame) return;
    this.tooltip.replaceChildren(...this.describe(frame));
    const { style } = this.tooltip;
    style.left = "0";
    const left = Math.min(event.clientX + 12, innerWidth - this.tooltip.offsetWidth - 24);
    style.left = `${Math.max(left, 0)}px`;
    style.top = `${event.clientY + 16}px`;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    const frame = this.selected;
    const row = this.rows[frame.depth] ?? [];
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => this.moveTo(frame.parent),
      ArrowDown: () => this.moveTo(this.rows[frame.depth + 1]?.find((f) => f.parent === frame)),
      ArrowLeft: () => this.moveTo(row[row.indexOf(frame) - 1]),
      ArrowRight: () => this.moveTo(row[row.indexOf(frame) + 1]),
      Enter: () => this.zoom(frame),
      Backspace: () => this.zoom(this.zoomed.parent ?? this.zoomed),
    };
    if (!actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  }

  /** @param {Frame | null | undefined} frame */
  moveTo(frame) {
    if (frame) this.select(frame);
  }
}

/** @param {CanvasRenderingContext2D} pen @param {string} text @param {number} room */
function shorten(pen, text, room) {
  let shown = text;
  let length = text.length;
  for (let width; length > 0 && (width = pen.measureText(shown).width) > room;) {
    length = Math.min(length - 1, Math.floor((length * room) / width));
    shown = `${text.slice(0, length)}…`;
  }
  return shown;
}
