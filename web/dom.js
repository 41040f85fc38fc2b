// Making elements and formatting numbers. Text enters the page only as text nodes.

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

const NUMBERS = new Intl.NumberFormat("en-US");

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${NUMBERS.format(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const value = whole ? (100 * part) / whole : 0;
  return value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(1)}%`;
}

/** @param {number} ns */
export function duration(ns) {
  return ns >= 1e9 ? `${(ns / 1e9).toFixed(2)} s` : `${Number((ns / 1e6).toPrecision(3))} ms`;
}

/** A cell with a percentage over a bar. @param {number} part @param {number} whole */
export function shareCell(part, whole) {
  const cell = make("td", "share", part ? percent(part, whole) : "");
  cell.style.setProperty("--share", `${whole ? (100 * part) / whole : 0}%`);
  return cell;
}

/** @param {string} text @param {string} className @param {() => void} action */
export function buttonCell(text, className, action) {
  const button = make("button", className, text);
  button.title = text;
  button.onclick = action;
  return make("td", "", button);
}

/**
 * Marks one row of a table, and makes it the only stop for Tab.
 * @param {HTMLElement} body
 * @param {number} index
 */
export function markRow(body, index) {
  body.querySelectorAll("button").forEach((button, i) => {
    button.tabIndex = i === Math.max(index, 0) ? 0 : -1;
    button.closest("tr")?.setAttribute("aria-current", String(i === index));
  });
}

/** Lets the arrow keys choose among a table's rows. @param {HTMLElement} body */
export function stepWithArrows(body) {
  body.onkeydown = (event) => {
    const step = { ArrowUp: -1, ArrowDown: 1 }[event.key];
    if (!step) return;
    event.preventDefault();
    const buttons = [...body.querySelectorAll("button")];
    const next = buttons[buttons.findIndex((button) => button === event.target) + step];
    next?.focus();
    next?.click();
  };
}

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
