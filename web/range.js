// The range of time, and the fields for typing it. What was typed is never rewritten.
import { byId, control } from "./dom.js";
import { memo } from "./memo.js";
/** @import {State, Update} from "./address.js" */
/** @import {Profile} from "./data.js" */
/** @import {View} from "./view.js" */

/** The time at which a slice starts. @param {Profile} profile @param {number} slice */
export const secondsAt = (profile, slice) => String((slice * profile.sliceNs) / 1e9);

/**
 * The slices that the chosen times touch, without `to`; all of them if the times make no sense.
 * @param {Profile} profile @param {State} state
 */
export function findRange(profile, state) {
  const { slices, sliceNs, timed } = profile;
  const whole = { from: 0, to: slices, note: "", isProblem: false };
  if (!timed) return whole;
  const start = Math.round(Number(state.from) * 1e9) / sliceNs;
  const end = state.to ? Math.round(Number(state.to) * 1e9) / sliceNs : Infinity;
  const problem = (/** @type {string} */ note) => ({ ...whole, note, isProblem: true });
  if (!(start >= 0 && end >= 0)) return problem("A time is a number of seconds, from 0 on.");
  if (start >= slices) return problem(`The recording ends at ${secondsAt(profile, slices)} s.`);
  if (start >= end) return problem("The range must end after it starts.");
  const [from, to] = [Math.floor(start), Math.min(Math.ceil(end), slices)];
  const widened = `Widened to ${secondsAt(profile, from)}–${secondsAt(profile, to)} s`;
  return { from, to, note: from < start || to > end ? widened : "", isProblem: false };
}

export class RangeFields {
  from = control("from", HTMLInputElement);
  to = control("to", HTMLInputElement);

  /** @param {Update} update */
  constructor(update) {
    const seconds = (/** @type {HTMLInputElement} */ field) => field.value.trim().replace(",", ".");
    this.from.onchange = () => update({ from: seconds(this.from) });
    this.to.onchange = () => update({ to: seconds(this.to) });
    byId("whole-range").onclick = () => update({ from: "", to: "" });
  }

  /** @param {View} view */
  show({ profile, state, range }) {
    byId("range").hidden = !profile.timed;
    this.showFrom(state.from);
    this.showTo(state.to);
    this.to.placeholder = secondsAt(profile, profile.slices);
    control("whole-range", HTMLButtonElement).disabled = !state.from && !state.to;
    byId("range-note").textContent = range.note;
    byId("range-note").className = range.isProblem ? "problem" : "dim";
  }

  // A field is set only when its own value changes, since the user may be typing in it.
  showFrom = memo((/** @type {string} */ text) => (this.from.value = text));
  showTo = memo((/** @type {string} */ text) => (this.to.value = text));
}
