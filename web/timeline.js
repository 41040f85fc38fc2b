// Cost over time, by kind of sampled code, and the choice of a range of it.
import { kindOf } from "./data.js";
import { beginDrawing, byId, control } from "./dom.js";
/** @import {Profile} from "./data.js" */

const STACKED_KINDS = ["jit", "inlined", "native", "kernel", "other"];
const AXIS_HEIGHT = 16;
const TICK_DISTANCE = 90;

/** To 1, 2 or 5 times a power of ten. @param {number} value */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

export class Timeline {
  canvas = control("timeline", HTMLCanvasElement);
  fromField = control("from", HTMLInputElement);
  toField = control("to", HTMLInputElement);
  /** For each slice, the amount of each kind. @type {number[][]} */
  columns = [];
  /** The slice where a drag began. @type {number | null} */
  anchor = null;
  from = 0;
  to = 0;

  /** @param {Profile} profile @param {() => void} onChange */
  constructor(profile, onChange) {
    this.profile = profile;
    this.canvas.hidden = byId("range").hidden = !profile.timed;
    this.setRange(0, profile.slices);

    for (const field of [this.fromField, this.toField]) {
      field.step = String(this.seconds(1));
      field.onchange = () => {
        const slice = (/** @type {string} */ text) => Math.round(Number(text) / this.seconds(1));
        const to = this.toField.value ? slice(this.toField.value) : profile.slices;
        this.setRange(slice(this.fromField.value), to);
        onChange();
      };
    }
    byId("whole-range").onclick = () => {
      this.setRange(0, profile.slices);
      onChange();
    };
    this.canvas.onpointerdown = (event) => {
      this.anchor = this.sliceAt(event);
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointermove = (event) => {
      if (this.anchor === null) return;
      const slice = this.sliceAt(event);
      this.setRange(Math.min(this.anchor, slice), Math.max(this.anchor, slice) + 1);
    };
    this.canvas.onlostpointercapture = () => {
      this.anchor = null;
      onChange();
    };
    addEventListener("resize", () => this.draw());
  }

  /** @param {number} slices */
  seconds(slices) {
    return (slices * this.profile.sliceNs) / 1e9;
  }

  /** @param {PointerEvent} event */
  sliceAt(event) {
    return Math.floor((event.offsetX / this.canvas.clientWidth) * this.profile.slices);
  }

  /** @param {number} from @param {number} to */
  setRange(from, to) {
    const { slices } = this.profile;
    this.from = Math.max(0, Math.min(from, slices - 1));
    this.to = Math.max(this.from + 1, Math.min(to, slices));
    this.fromField.value = String(this.seconds(this.from));
    this.toField.value = String(this.seconds(this.to));
    control("whole-range", HTMLButtonElement).disabled = this.to - this.from === slices;
    this.draw();
  }

  /** @param {boolean[]} threads Whether each is chosen. */
  show(threads) {
    const { cells, tree, slices } = this.profile;
    const kinds = tree.label.map((label) => STACKED_KINDS.indexOf(kindOf(this.profile, label)));
    this.columns = Array.from({ length: slices }, () => STACKED_KINDS.map(() => 0));
    for (let i = 0; i < cells.size; i++)
      if (threads[cells.thread[i]])
        this.columns[cells.slice[i]][kinds[cells.node[i]]] += cells.amount[i];
    this.draw();
  }

  draw() {
    if (this.canvas.hidden) return;
    const { pen, width, height, colour } = beginDrawing(this.canvas);
    const floor = height - AXIS_HEIGHT;
    const step = width / this.profile.slices;
    const highest = Math.max(1, ...this.columns.map((column) => column.reduce((a, b) => a + b)));
    const edge = (/** @type {number} */ slice) => Math.round(slice * step);
    this.columns.forEach((column, slice) => {
      pen.globalAlpha = slice >= this.from && slice < this.to ? 1 : 0.25;
      let y = floor;
      column.forEach((amount, kind) => {
        const size = (amount / highest) * (floor - 2);
        pen.fillStyle = colour(STACKED_KINDS[kind]);
        pen.fillRect(edge(slice), (y -= size), edge(slice + 1) - edge(slice), size);
      });
    });
    pen.globalAlpha = 1;
    if (this.to - this.from < this.profile.slices) {
      pen.strokeStyle = colour("accent");
      pen.strokeRect(edge(this.from) + 0.5, 0.5, edge(this.to) - edge(this.from) - 1, floor);
    }

    pen.fillStyle = colour("dim");
    const nsPerPixel = this.profile.sliceNs / step;
    const tick = roundUp(TICK_DISTANCE * nsPerPixel);
    for (let ns = 0; ns / nsPerPixel < width - TICK_DISTANCE / 2; ns += tick) {
      const x = Math.round(ns / nsPerPixel);
      pen.fillRect(x, floor, 1, 5);
      pen.fillText(`${ns / 1e9} s`, x + 4, height - 3);
    }
  }
}
