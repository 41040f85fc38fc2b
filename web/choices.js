// The choices of event, frames, side and direction, and the filters that are in force.
import { NO_FILTERS } from "./address.js";
import { findFunction } from "./data.js";
import { button, byId, control, make, refill } from "./dom.js";
import { memo } from "./memo.js";
import { namesOf } from "./names.js";
/** @import {Update} from "./address.js" */
/** @import {Contents, Profile} from "./data.js" */
/** @import {View} from "./view.js" */

export class Choices {
  events = control("event", HTMLSelectElement);
  inverted = control("invert", HTMLInputElement);

  /** @param {Contents} contents @param {Update} update */
  constructor({ profiles }, update) {
    this.update = update;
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
    this.listEdits(profile, state.focus, state.hide);
  }

  listEdits = memo(
    (/** @type {Profile} */ profile, /** @type {string} */ focus, /** @type {string} */ hide) => {
      /** @param {string} what @param {string} key @param {() => void} undo */
      const chip = (what, key, undo) => {
        const id = findFunction(profile, key);
        const names = id < 0 ? [key.replace(/@[^@]*$/, "")] : namesOf(profile, id);
        const name = make("span", "", names[names.length - 1]);
        const element = button("chip", undo, `${what}: `, name, " ×");
        element.title = `${names[0]}: press to undo`;
        return element;
      };
      const hidden = hide ? hide.split("\n") : [];
      const without = (/** @type {string} */ key) => hidden.filter((k) => k !== key).join("\n");
      refill(byId("edits"), [
        ...(focus ? [chip("Focus", focus, () => this.update({ focus: "", zoom: "" }))] : []),
        ...hidden.map((key) =>
          chip("Hidden", key, () => this.update({ hide: without(key), zoom: "" })),
        ),
      ]);
    },
  );
}
