// The search field, what it found, and the way from one match to the next.
import { byId, control } from "./dom.js";
import { counted, grouped, percent } from "./format.js";
import { memo } from "./memo.js";
/** @import {Update} from "./address.js" */
/** @import {Costs} from "./costs.js" */
/** @import {Frame, FrameTree} from "./frames.js" */
/** @import {Outcome} from "./matcher.js" */
/** @import {View} from "./view.js" */

/** @param {Costs} costs @param {Outcome} outcome */
function describeOutcome(costs, { matches, problem, pending }) {
  if (pending) return "Searching…";
  if (!matches) return problem ?? "";
  const { amount, samples } = costs.covered(matches);
  if (!samples && !amount) return "No match";
  const share = `Matched: ${percent(amount, costs.total[0])}`;
  return samples ? `${share} · ${counted(samples, "sample")}` : share;
}

export class Search {
  field = control("search", HTMLInputElement);
  /** Found at the first step. @type {(() => Frame)[] | undefined} */
  places;
  place = -1;
  /** @type {() => (() => Frame)[]} */
  findPlaces = () => [];

  /** @param {Update} update @param {(frame: Frame) => void} reveal */
  constructor(update, reveal) {
    this.reveal = reveal;
    this.field.oninput = () => update({ search: this.field.value, function: "" });
    this.field.onkeydown = (event) => {
      if (event.key === "Enter") this.step(event.shiftKey ? -1 : 1);
      else if (event.key === "Escape") update({ search: "" });
    };
    byId("next").onclick = () => this.step(1);
    byId("previous").onclick = () => this.step(-1);
  }

  /** @param {View} view */
  show({ state, frames, outcome }) {
    if (this.field.value !== state.search) this.field.value = state.search;
    this.showOutcome(frames, outcome);
  }

  showOutcome = memo((/** @type {FrameTree} */ frames, /** @type {Outcome} */ outcome) => {
    const { matches, problem, pending } = outcome;
    const text = describeOutcome(frames.costs, outcome);
    byId("matches").textContent = text;
    byId("matches").classList.toggle("problem", Boolean(problem));
    this.field.setAttribute("aria-invalid", String(Boolean(problem)));
    byId("steps").hidden = !text.startsWith("Matched");
    byId("place").textContent = "";
    this.findPlaces = () => (matches && !pending ? frames.findMatches(matches) : []);
    this.places = undefined;
    this.place = -1;
  });

  /** @param {number} direction 1 or -1 */
  step(direction) {
    const { length } = (this.places ??= this.findPlaces());
    if (!length) {
      byId("place").textContent = "none in this graph";
      return;
    }
    this.place = (Math.max(this.place + direction, -1) + length) % length;
    byId("place").textContent = `${grouped(this.place + 1)} of ${grouped(length)}`;
    this.reveal(this.places[this.place]());
  }
}
