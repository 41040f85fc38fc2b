// Fits the names of functions into the room that there is. src/view/short_name.h made the shorter ones.
import { colourOf } from "./data.js";
import { button } from "./dom.js";
/** @import {Profile} from "./data.js" */

/** With less room than for this many letters, only the start of a name is worth showing. */
const SHORTEST_WITH_END = 24;
/** The length up to which a name is whole in a heading. */
const HEADING_LETTERS = 72;
/** What a button has besides its text: the mark of its colour. */
const MARK_WIDTH = 18;

const ruler = /** @type {CanvasRenderingContext2D} */ (
  document.createElement("canvas").getContext("2d")
);
/** @type {WeakMap<Element, string[]>} */
const namesOfButtons = new WeakMap();

/** A function's name, and then ever shorter ones. @param {Profile} profile @param {number} id */
export function namesOf(profile, id) {
  const [name, , , ...shorter] = profile.functions[id];
  return [name, ...shorter];
}

/** A name that can be taken in at a glance. @param {Profile} profile @param {number} id */
export const headingName = (profile, id) =>
  namesOf(profile, id).reduce((name, next) => (name.length <= HEADING_LETTERS ? name : next));

/**
 * The longest of the names that fits; or else the last, cut.
 * @param {CanvasRenderingContext2D} pen @param {string[]} names @param {number} room
 */
export function fitName(pen, names, room) {
  const whole = names.find((name) => pen.measureText(name).width <= room);
  if (whole !== undefined) return whole;
  const letters = [...names[names.length - 1].replace(/^\.\.\./, "")];
  let shown = letters.join("");
  for (
    let kept = letters.length, width;
    kept > 0 && (width = pen.measureText(shown).width) > room;
  ) {
    kept = Math.min(kept - 1, Math.floor((kept * room) / width));
    const end = kept < SHORTEST_WITH_END ? 0 : Math.floor(kept / 3);
    shown = [...letters.slice(0, kept - end), "…", ...letters.slice(letters.length - end)].join("");
  }
  return shown;
}

/** @param {Profile} profile @param {number} id @param {() => void} action */
export function functionButton(profile, id, action) {
  const names = namesOf(profile, id);
  const element = button(`function ${colourOf(profile, id)}`, action, names[0]);
  element.title = names[0];
  namesOfButtons.set(element, names);
  return element;
}

/** Fits the names on such buttons, once they are in the page. @param {Element} parent */
export function fitButtons(parent) {
  const buttons = [...parent.querySelectorAll("button.function")];
  const rooms = buttons.map((element) => element.clientWidth - MARK_WIDTH);
  const { fontSize, fontFamily } = getComputedStyle(document.body);
  ruler.font = `${fontSize} ${fontFamily}`;
  buttons.forEach((element, i) => {
    element.textContent = fitName(ruler, namesOfButtons.get(element) ?? [""], rooms[i]);
  });
}
