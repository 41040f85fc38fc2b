// Numbers as text.
/** @import {Profile} from "./data.js" */

const WHOLE = new Intl.NumberFormat("en-US");
const THREE_DIGITS = new Intl.NumberFormat("en-US", { maximumSignificantDigits: 3 });

/** For each unit, the factor between its steps and their names. @type {Record<string, [number, string[]]>} */
const SCALES = {
  nanoseconds: [1000, [" ns", " µs", " ms", " s"]],
  bytes: [1024, [" B", " KiB", " MiB", " GiB", " TiB"]],
  count: [1000, ["", " k", " M", " G", " T"]],
};

/** For each unit, the heading of a column of amounts. @type {Record<string, string>} */
export const AMOUNT_TITLES = {
  nanoseconds: "Time",
  bytes: "Bytes",
  count: "Events",
  samples: "Samples",
};

/** @param {number} count */
export const grouped = (count) => WHOLE.format(count);

/** @param {number} count @param {string} noun */
export const counted = (count, noun) => `${grouped(count)} ${noun}${count === 1 ? "" : "s"}`;

/** @param {number} part @param {number} whole */
export function percent(part, whole) {
  const value = whole ? (100 * part) / whole : 0;
  return value > 0 && value < 0.05 ? "<0.1%" : `${value.toFixed(1)}%`;
}

/** @param {number | null} change In percent; null for what is new. */
export const signedPercent = (change) =>
  change === null ? "new" : `${change < 0 ? "" : "+"}${change.toFixed(1)}%`;

/** @param {number} amount @param {string} unit */
export function inUnit(amount, unit) {
  if (!SCALES[unit]) return grouped(amount);
  const [factor, names] = SCALES[unit];
  let step = 0;
  for (; amount >= factor - 0.5 && step + 1 < names.length; step++) amount /= factor;
  return THREE_DIGITS.format(amount) + names[step];
}

/** Such as "35 samples · 35 ms". @param {Profile} profile @param {number} samples @param {number} amount */
export function costText({ unit }, samples, amount) {
  const text = counted(samples, "sample");
  if (unit === "samples") return text;
  // A range can hold a part of a wait, whose sample is at its end.
  if (amount && !samples) return inUnit(amount, unit);
  return `${text} · ${inUnit(amount, unit)}${unit === "count" ? " events" : ""}`;
}
