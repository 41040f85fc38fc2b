// Draws cost over time, and lets the user drag over a range of it or choose a thread's lane.
import { beginDrawing, button, byId, control, refill, setTabStop, stepWithArrows } from "./dom.js";
import { counted } from "./format.js";
import { highestSlice, LAYERS, sumLane, threadLanes } from "./lanes.js";
import { memo } from "./memo.js";
import { secondsAt } from "./range.js";
/** @import {Update} from "./address.js" */
/** @import {Lane} from "./lanes.js" */
/** @import {View} from "./view.js" */

// page.css has the same heights for the names of the lanes.
const SUM_HEIGHT = 40;
const AXIS_HEIGHT = 18;
const LANE_HEIGHT = 16;
const LANES_AT_FIRST = 4;
const TICK_DISTANCE = 90;
/** A pointer that moves sideways by less than this is clicking or scrolling. */
const SHORTEST_DRAG = 6;

/** To 1, 2 or 5 times a power of ten. @param {number} value */
function roundUp(value) {
  const power = 10 ** Math.floor(Math.log10(value));
  return power * ([1, 2, 5].find((factor) => factor * power >= value) ?? 10);
}

export class Timeline {
  canvas = control("timeline", HTMLCanvasElement);
  names = byId("lane-names");
  showsAllLanes = false;
  /** Where the pointer went down. @type {number | null} */
  anchor = null;
  /** The range of a drag that is under way. @type {{from: number, to: number} | null} */
  dragged = null;
  sumLane = memo(sumLane);
  threadLanes = memo(threadLanes);
  highestLane = memo(highestSlice);

  /** @param {View} view @param {Update} update */
  constructor(view, update) {
    this.view = view;
    this.update = update;
    stepWithArrows(this.names, false);
    byId("more-lanes").onclick = () => {
      this.showsAllLanes = !this.showsAllLanes;
      this.show(this.view);
    };
    this.canvas.onpointerdown = (event) => {
      if (event.button || !event.isPrimary) return;
      this.anchor = event.offsetX;
      this.canvas.setPointerCapture(event.pointerId);
    };
    this.canvas.onpointermove = (event) => this.drag(event.offsetX);
    this.canvas.onpointerup = () => {
      if (!this.dragged) return;
      const { profile } = this.view;
      const { from, to } = this.dragged;
      update({ from: secondsAt(profile, from), to: secondsAt(profile, to) });
    };
    // This also comes when the browser takes a finger's movement for scrolling.
    this.canvas.onlostpointercapture = () => {
      this.anchor = this.dragged = null;
      this.draw();
    };
  }

  /** @param {number} x */
  drag(x) {
    if (this.anchor === null || (!this.dragged && Math.abs(x - this.anchor) < SHORTEST_DRAG))
      return;
    const { slices } = this.view.profile;
    const [from, last] = [Math.min(x, this.anchor), Math.max(x, this.anchor)].map((at) =>
      Math.max(0, Math.min(Math.floor((at / this.canvas.clientWidth) * slices), slices - 1)),
    );
    this.dragged = { from, to: last + 1 };
    this.draw();
  }

  /** @param {View} view */
  show(view) {
    const { profile, state } = (this.view = view);
    byId("lanes").hidden = !profile.timed;
    byId("states").hidden = !profile.timed || !profile.hasWaits;
    if (!profile.timed) return;
    const { all, shown } = this.lanes();
    this.listNames(all, shown.length, state.thread);
    byId("more-lanes").hidden = all.length <= LANES_AT_FIRST + 1;
    byId("more-lanes").textContent = this.showsAllLanes
      ? "Fewer threads"
      : counted(all.length - shown.length, "more thread");
    this.canvas.style.height = `${SUM_HEIGHT + AXIS_HEIGHT + shown.length * LANE_HEIGHT}px`;
    this.draw();
  }

  lanes() {
    const { profile, stacks, inProcess } = this.view;
    const all = this.threadLanes(profile, stacks, inProcess);
    const fit = this.showsAllLanes || all.length <= LANES_AT_FIRST + 1;
    return { all, shown: fit ? all : all.slice(0, LANES_AT_FIRST) };
  }

  listNames = memo(
    (/** @type {Lane[]} */ lanes, /** @type {number} */ count, /** @type {string} */ chosen) => {
      const buttons = lanes.slice(0, count).map(({ key, name }) => {
        const element = button("", () => this.update({ thread: key === chosen ? "" : key }), name);
        element.title = name;
        element.setAttribute("aria-pressed", String(key === chosen));
        return element;
      });
      refill(this.names, buttons);
      setTabStop(this.names, 0);
      this.names.hidden = !count;
    },
  );

  draw() {
    const { profile, stacks, threads, state } = this.view;
    if (!profile.timed) return;
    const drawing = beginDrawing(this.canvas);
    const sum = this.sumLane(profile, stacks, threads);
    this.drawLane(drawing, sum, SUM_HEIGHT, SUM_HEIGHT - 2, highestSlice([sum]), 1);
    this.drawAxis(drawing);

    const { all, shown } = this.lanes();
    // All lanes have one scale. No thread takes more time than passes, though a sample may.
    const most = profile.unit === "nanoseconds" ? profile.sliceNs : Infinity;
    const full = Math.min(this.highestLane(all), most);
    shown.forEach((lane, i) => {
      const floor = SUM_HEIGHT + AXIS_HEIGHT + (i + 1) * LANE_HEIGHT - 2;
      const alpha = !state.thread || state.thread === lane.key ? 1 : 0.3;
      drawing.pen.globalAlpha = 1;
      drawing.pen.fillStyle = drawing.colour("line");
      drawing.pen.fillRect(0, floor, drawing.width, 1);
      this.drawLane(drawing, lane, floor, LANE_HEIGHT - 3, full, alpha);
    });

    const { pen, width, height, colour } = drawing;
    const { from, to } = this.dragged ?? this.view.range;
    if (to - from === profile.slices) return;
    const [left, right] = [from, to].map((slice) => Math.round((slice * width) / profile.slices));
    pen.globalAlpha = 0.7;
    pen.fillStyle = colour("card");
    pen.fillRect(0, 0, left, height);
    pen.fillRect(right, 0, width - right, height);
    pen.globalAlpha = 1;
    pen.strokeStyle = colour("accent");
    pen.strokeRect(left + 0.5, 0.5, right - left - 1, height - 1);
  }

  /**
   * @param {ReturnType<typeof beginDrawing>} drawing
   * @param {Lane} lane
   * @param {number} floor
   * @param {number} height
   * @param {number} full The amount that takes the whole height. More is squeezed into it.
   * @param {number} alpha
   */
  drawLane({ pen, width, colour }, lane, floor, height, full, alpha) {
    const { slices } = this.view.profile;
    pen.globalAlpha = alpha;
    for (let slice = 0; slice < slices; slice++) {
      const amounts = lane.heights.subarray(slice * LAYERS.length, (slice + 1) * LAYERS.length);
      const sum = amounts.reduce((a, b) => a + b);
      const left = Math.round((slice * width) / slices);
      const right = Math.max(Math.round(((slice + 1) * width) / slices), left + 1);
      let y = floor;
      amounts.forEach((amount, layer) => {
        if (!amount) return;
        const size = (amount / sum) * Math.max(Math.min(sum / full, 1) * height, 1);
        pen.fillStyle = colour(LAYERS[layer]);
        pen.fillRect(left, (y -= size), right - left, size);
      });
    }
  }

  /** @param {ReturnType<typeof beginDrawing>} drawing */
  drawAxis({ pen, width, colour }) {
    const { slices, sliceNs } = this.view.profile;
    const nsPerPixel = (slices * sliceNs) / width;
    const tick = roundUp(TICK_DISTANCE * nsPerPixel);
    pen.fillStyle = colour("dim");
    for (let ns = 0; ns / nsPerPixel < width - TICK_DISTANCE / 2; ns += tick) {
      const x = Math.round(ns / nsPerPixel);
      pen.fillRect(x, SUM_HEIGHT, 1, 5);
      pen.fillText(`${ns / 1e9} s`, x + 4, SUM_HEIGHT + 13);
    }
  }
}
