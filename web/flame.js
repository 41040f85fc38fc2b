// The flame graph: drawing, the pointer and the keys. Only the rows in view are drawn.
import { colourOf, functionKey } from "./data.js";
import { beginDrawing, byId, control, hasModifier, make } from "./dom.js";
import { offerEdits } from "./edits.js";
import { costText, percent, signedPercent } from "./format.js";
import { fitName, headingName, namesOf } from "./names.js";
/** @import {Update} from "./address.js" */
/** @import {Frame} from "./frames.js" */
/** @import {View} from "./view.js" */

const ROW_HEIGHT = 18;
const CALLERS_IN_VIEW = 3;
const CALLEES_IN_VIEW = 2;
const NARROWEST_FRAME = 0.5;
const NARROWEST_LABEL = 28;

export class FlameGraph {
  canvas = control("flame", HTMLCanvasElement);
  scroller = byId("flame-scroller");
  tooltip = byId("tooltip");
  /** @type {Frame[][]} */
  rows = [];
  leastAmount = 0;
  /** The frame that the line below the graph is about. @type {Frame | undefined} */
  described;

  /** @param {View} view @param {Update} update */
  constructor(view, update) {
    this.view = view;
    this.update = update;
    this.selected = view.zoomed;
    this.canvas.onclick = (event) => {
      const frame = this.frameAt(event);
      if (frame) this.zoom(frame);
    };
    this.canvas.onpointermove = (event) => this.hover(event);
    this.canvas.onpointerleave = () => (this.tooltip.hidden = true);
    this.canvas.onkeydown = (event) => this.press(event);
    this.scroller.onscroll = () => {
      this.tooltip.hidden = true;
      this.draw();
    };
    byId("reset-zoom").onclick = () => {
      this.canvas.focus({ preventScroll: true });
      this.zoom(this.view.frames.root);
    };
  }

  /** @param {View} view */
  show(view) {
    const before = this.rows.length ? this.view : null;
    const { frames, zoomed, chosen } = (this.view = view);
    const isNewTree = frames !== before?.frames;
    const isNewZoom = zoomed !== before?.zoomed;
    const oldSelected = this.selected;
    if (isNewZoom) {
      this.tooltip.hidden = true;
      this.layOut();
      this.scroller.scrollTop = (zoomed.depth - CALLERS_IN_VIEW) * ROW_HEIGHT;
    }
    if (before && isNewTree) this.selected = frames.find(before.frames.keyOf(this.selected));
    const isDrawn = this.rows[this.selected.depth]?.includes(this.selected);
    if (!isDrawn || (this.selected.id !== chosen && (isNewTree || chosen !== before?.chosen)))
      this.selected = this.widestFrameOf(chosen) ?? zoomed;
    if (isNewZoom || this.selected !== oldSelected) this.scrollToSelected();
    this.draw();
  }

  /** @param {number} id */
  widestFrameOf(id) {
    const drawn = this.rows.slice(this.view.zoomed.depth).flat();
    return drawn.filter((frame) => frame.id === id).sort((a, b) => b.amount - a.amount)[0];
  }

  /** @param {Frame} frame */
  zoom(frame) {
    this.select(frame, frame);
  }

  /**
   * Chooses a frame's function, and zooms if that is needed to see the frame.
   * @param {Frame} frame
   */
  reveal(frame) {
    const { zoomed, frames } = this.view;
    const isLegible = (/** @type {Frame} */ outer) =>
      (frame.amount / outer.amount) * this.canvas.clientWidth >= NARROWEST_LABEL;
    const path = frame.path();
    const stays = path.includes(zoomed) && isLegible(zoomed);
    this.select(frame, stays ? undefined : (path.find(isLegible) ?? frames.root));
  }

  /** @param {Frame | null | undefined} frame @param {Frame} [zoomed] */
  select(frame, zoomed) {
    if (!frame) return;
    const { frames, profile } = this.view;
    this.selected = frame;
    this.update({
      ...(zoomed && { zoom: frames.keyOf(zoomed) }),
      ...(frame.parent && { function: functionKey(profile.functions[frame.id]) }),
    });
    if (zoomed && zoomed !== this.view.zoomed) return;
    this.scrollToSelected();
    this.draw();
  }

  scrollToSelected() {
    const top = this.selected.depth * ROW_HEIGHT;
    const lowest = top + (1 + CALLEES_IN_VIEW) * ROW_HEIGHT - this.scroller.clientHeight;
    this.scroller.scrollTop = Math.max(lowest, Math.min(top, this.scroller.scrollTop));
  }

  layOut() {
    const { frames, zoomed } = this.view;
    this.leastAmount = (zoomed.amount * NARROWEST_FRAME) / Math.max(this.canvas.clientWidth, 1);
    this.rows = frames.rows(zoomed, this.leastAmount);
    byId("flame-extent").style.height = `${(this.rows.length + 1) * ROW_HEIGHT}px`;
    this.canvas.style.height = "0";
    this.canvas.style.height = `${this.scroller.clientHeight}px`;
    control("reset-zoom", HTMLButtonElement).disabled = !zoomed.parent;
  }

  /** Its left edge and width, as parts of the graph's width. @param {Frame} frame */
  span(frame) {
    const { start, amount, depth } = this.view.zoomed;
    return frame.depth <= depth ? [0, 1] : [(frame.start - start) / amount, frame.amount / amount];
  }

  draw() {
    const drawing = beginDrawing(this.canvas);
    const top = this.scroller.scrollTop;
    const inView = this.rows.slice(top / ROW_HEIGHT, (top + drawing.height) / ROW_HEIGHT + 1);
    for (const frame of inView.flat()) {
      const y = frame.depth * ROW_HEIGHT - top;
      this.drawFrame(drawing, frame, y);
      if (frame.depth >= this.view.zoomed.depth) this.drawRemainder(drawing, frame, y + ROW_HEIGHT);
    }
    const above = Math.round(top / ROW_HEIGHT);
    byId("rows-above").textContent = above ? `↑ ${above} more` : "";
    offerEdits("frame", this.view, this.selected.id, this.update);
    if (this.described === this.selected) return;
    this.described = this.selected;
    const name = headingName(this.view.profile, this.selected.id);
    byId("frame").replaceChildren(...this.describe(this.selected, name));
  }

  /**
   * One band for the children that are too narrow to draw, lest they pass for the frame's own cost.
   * @param {ReturnType<typeof beginDrawing>} drawing @param {Frame} frame @param {number} y
   */
  drawRemainder({ pen, width, colour }, frame, y) {
    const { frames, zoomed, matches } = this.view;
    const narrow = frames.childrenOf(frame).filter((child) => child.amount < this.leastAmount);
    if (!narrow.length) return;
    /** @param {Frame[]} children @param {string} name @param {number} alpha */
    const fill = (children, name, alpha) => {
      const part = children.reduce((sum, child) => sum + child.amount, 0) / zoomed.amount;
      pen.globalAlpha = alpha;
      pen.fillStyle = colour(name);
      pen.fillRect(this.span(narrow[0])[0] * width, y, part * width, ROW_HEIGHT - 1);
    };
    fill(narrow, "other", 0.35);
    fill(
      narrow.filter((child) => matches?.[child.id]),
      "match",
      1,
    );
  }

  /** @param {ReturnType<typeof beginDrawing>} drawing @param {Frame} frame @param {number} y */
  drawFrame({ pen, width: fullWidth, colour }, frame, y) {
    const { profile, zoomed, matches } = this.view;
    const [x, outer] = this.span(frame).map((part) => part * fullWidth);
    const width = outer > 3 ? outer - 1 : outer;
    const matched = matches?.[frame.id];
    const faded = matches ? !matched : frame.depth < zoomed.depth;
    const inlined = 2 * frame.inlinedSamples > frame.samples;
    pen.globalAlpha = faded ? 0.3 : 1 - ((frame.id * 7) % 5) * 0.04;
    pen.fillStyle = colour(matched ? "match" : colourOf(profile, frame.id, inlined));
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
    pen.fillText(fitName(pen, namesOf(profile, frame.id), width - 8), x + 4, y + 12.5);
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

  /** @param {Frame} frame @param {string} name */
  describe(frame, name) {
    const { profile, frames, side } = this.view;
    const [, image] = profile.functions[frame.id];
    const shares = [percent(frame.amount, frames.root.amount)];
    if (frames.other) shares.push(percent(frame.otherAmount, frames.root.otherAmount));
    const row = profile.changes.get(frame.id);
    const facts = [
      (side === "after" ? shares.reverse() : shares).join(" → "),
      costText(profile, frame.samples, frame.amount),
      image,
      frame.inlinedSamples && (frame.inlinedSamples < frame.samples ? "partly inlined" : "inlined"),
      row && `the function: ${signedPercent(row.change)}, ${row.verdict}`,
    ];
    return [make("b", "", name), " ", make("span", "dim", facts.filter(Boolean).join(" · "))];
  }

  /** @param {PointerEvent} event */
  hover(event) {
    const frame = event.pointerType !== "touch" && this.frameAt(event);
    this.tooltip.hidden = !frame;
    if (!frame) return;
    this.tooltip.replaceChildren(...this.describe(frame, this.view.profile.functions[frame.id][0]));
    const { style } = this.tooltip;
    style.left = "0";
    const { offsetWidth, offsetHeight } = this.tooltip;
    const fitsBelow = event.clientY + 16 + offsetHeight < innerHeight;
    style.left = `${Math.max(Math.min(event.clientX + 12, innerWidth - offsetWidth - 24), 0)}px`;
    style.top = `${event.clientY + (fitsBelow ? 16 : -8 - offsetHeight)}px`;
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { selected: frame, view } = this;
    const row = this.rows[frame.depth] ?? [];
    /** @type {Record<string, () => void>} */
    const actions = {
      ArrowUp: () => this.select(frame.parent),
      ArrowDown: () => this.select(this.rows[frame.depth + 1]?.find((f) => f.parent === frame)),
      ArrowLeft: () => this.select(row[row.indexOf(frame) - 1]),
      ArrowRight: () => this.select(row[row.indexOf(frame) + 1]),
      Home: () => this.select(view.frames.root),
      Enter: () => this.zoom(frame),
      Backspace: () => this.zoom(view.zoomed.parent ?? view.zoomed),
    };
    if (hasModifier(event) || !actions[event.key]) return;
    event.preventDefault();
    actions[event.key]();
  }
}
