// Making elements. Text enters the page only as text nodes.
import { percent } from "./format.js";

/**
 * @template {HTMLElement} T
 * @param {string} id
 * @param {new () => T} type
 */
export function control(id, type) {
  const found = document.getElementById(id);
  if (!(found instanceof type)) throw new Error(`the page has no ${id}`);
  return found;
}

/** @param {string} id */
export const byId = (id) => control(id, HTMLElement);

/**
 * @param {string} tag
 * @param {string} className
 * @param {(Node | string)[]} children
 */
export function make(tag, className, ...children) {
  const element = document.createElement(tag);
  if (className) element.className = className;
  element.append(...children);
  return element;
}

/** @param {string} className @param {() => void} action @param {(Node | string)[]} children */
export function button(className, action, ...children) {
  const element = make("button", className, ...children);
  element.onclick = action;
  return element;
}

/** A cell with a percentage over a bar. @param {number} part @param {number} whole */
export function shareCell(part, whole) {
  const cell = make("td", "share", part ? percent(part, whole) : "");
  cell.style.setProperty("--share", `${whole ? (100 * part) / whole : 0}%`);
  return cell;
}

/** @param {[className: string, title: Node | string][]} columns */
export const headRow = (...columns) =>
  make("tr", "", ...columns.map(([className, title]) => make("th", className, title)));

/**
 * Replaces what is in an element. If the keyboard's focus was there, it stays there.
 * @param {HTMLElement} parent
 * @param {Node[]} children
 */
export function refill(parent, children) {
  const focused = [...parent.querySelectorAll("button")].findIndex((b) => b.matches(":focus"));
  parent.replaceChildren(...children);
  if (focused < 0) return;
  const buttons = parent.querySelectorAll("button");
  (buttons[Math.min(focused, buttons.length - 1)] ?? parent.closest("section"))?.focus();
}

/**
 * Scrolls a row that is out of view to the middle of its pane, or a very tall one to the top, and
 * leaves the page where it is.
 * @param {Element | null | undefined} row
 */
export function revealRow(row) {
  const pane = row?.closest(".scroller");
  if (!row || !pane) return;
  const { top, height } = row.getBoundingClientRect();
  const offset = top - pane.getBoundingClientRect().top;
  const heading = pane.querySelector("thead")?.clientHeight ?? 0;
  if (offset < heading - 1 || offset + height > pane.clientHeight + 1)
    pane.scrollTop += offset - Math.max((pane.clientHeight + heading - height) / 2, heading);
}

/** Makes one of the buttons the only stop for Tab. @param {HTMLElement} list @param {number} index */
export function setTabStop(list, index) {
  list.querySelectorAll("button").forEach((other, i) => (other.tabIndex = i === index ? 0 : -1));
}

/** Marks one row of a table, or with -1 none. @param {HTMLElement} body @param {number} index */
export function markRow(body, index) {
  setTabStop(body, Math.max(index, 0));
  [...body.children].forEach((row, i) => row.setAttribute("aria-current", String(i === index)));
}

/**
 * Lets the arrow keys, Home and End move among a list's buttons.
 * @param {HTMLElement} list
 * @param {boolean} presses Whether the button that is reached is also pressed.
 */
export function stepWithArrows(list, presses) {
  list.addEventListener("keydown", (event) => {
    const buttons = [...list.querySelectorAll("button")];
    const at = buttons.findIndex((other) => other === event.target);
    const next = { ArrowUp: at - 1, ArrowDown: at + 1, Home: 0, End: buttons.length - 1 }[
      event.key
    ];
    if (next === undefined || hasModifier(event)) return;
    event.preventDefault();
    if (!buttons[next]) return;
    setTabStop(list, next);
    buttons[next].focus();
    if (presses) buttons[next].click();
  });
}

/** Such keys are the browser's. @param {KeyboardEvent} event */
export const hasModifier = (event) => event.altKey || event.ctrlKey || event.metaKey;

/**
 * Clears a canvas, sharp on any screen, and gives what drawing needs.
 * @param {HTMLCanvasElement} canvas
 */
export function beginDrawing(canvas) {
  const { clientWidth: width, clientHeight: height } = canvas;
  canvas.width = Math.round(width * devicePixelRatio);
  canvas.height = Math.round(height * devicePixelRatio);
  const pen = /** @type {CanvasRenderingContext2D} */ (canvas.getContext("2d"));
  pen.scale(devicePixelRatio, devicePixelRatio);
  pen.font = "11px system-ui, sans-serif";
  const style = getComputedStyle(canvas);
  /** @type {Record<string, string>} */
  const colours = {};
  /** @param {string} name */
  const colour = (name) => (colours[name] ??= style.getPropertyValue(`--${name}`));
  return { pen, width, height, colour };
}
