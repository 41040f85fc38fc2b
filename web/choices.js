// The choices of event, frames, side and direction, and the button that clears all filters.
import { NO_FILTERS } from "./address.js";
import { byId, control } from "./dom.js";
/** @import {Update} from "./address.js" */
/** @import {Contents} from "./data.js" */
/** @import {View} from "./view.js" */

export class Choices {
  events = control("event", HTMLSelectElement);
  inverted = control("invert", HTMLInputElement);

  /** @param {Contents} contents @param {Update} update */
  constructor({ profiles }, update) {
    const events = [...new Set(profiles.map(({ event }) => event))];
    this.events.append(...events.map((event) => new Option(event, event)));
    byId("event-choice").hidden = events.length < 2;
    byId("frames").hidden = profiles.length === events.length;
    this.events.onchange = () => update({ event: this.events.value });
    for (const frames of ["program", "all"])
      byId(`frames-${frames}`).onclick = () => update({ frames, zoom: "" });
    for (const side of ["before", "after"]) byId(`side-${side}`).onclick = () => update({ side });
    this.inverted.onchange = () => update({ inverted: this.inverted.checked ? "1" : "", zoom: "" });
    byId("reset").onclick = () => update(NO_FILTERS);
  }

  /** @param {View} view */
  show({ profile, state, side }) {
    document.body.classList.toggle("comparison", Boolean(profile.comparison));
    this.events.value = profile.event;
    this.inverted.checked = Boolean(state.inverted);
    for (const id of ["frames-program", "frames-all", "side-before", "side-after"]) {
      const isPressed = id === `frames-${profile.frames}` || id === `side-${side}`;
      byId(id).setAttribute("aria-pressed", String(isPressed));
    }
    control("reset", HTMLButtonElement).disabled = !Object.entries(state).some(
      ([name, value]) => value && name in NO_FILTERS,
    );
  }
}
