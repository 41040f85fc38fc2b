// What was recorded, and how far it can be trusted.
import { byId, make } from "./dom.js";
import { costText, counted, percent, signedPercent } from "./format.js";
import { memo } from "./memo.js";
import { groupThreads } from "./threads.js";
/** @import {Comparison, Contents, Profile} from "./data.js" */
/** @import {View} from "./view.js" */

/** The heading names the program that costs most among the chosen threads. */
const showTitle = memo((/** @type {Profile} */ profile, /** @type {boolean[]} */ threads) => {
  const [first, ...others] = groupThreads(profile, threads, (thread) => thread.process);
  document.title = first ? `${first.key} – Hotline` : "Hotline";
  byId("title").textContent = first?.key ?? "";
  byId("other-programs").textContent = others.length
    ? `and ${counted(others.length, "other program")}`
    : "";
});

/** @param {Comparison} comparison @param {Profile} profile */
function comparisonFacts({ sides, change }, { event, frames }) {
  const facts = sides.map(
    ({ name, files, samples }) =>
      `${name}: ${files.join(", ")} · ${counted(samples, "sample")} of ${event}`,
  );
  return [
    ...facts,
    change === null ? "Only shares are compared" : `Whole run: ${signedPercent(change)}`,
    ...(frames === "program" ? ["Own functions; see --frames all"] : []),
  ];
}

const showFacts = memo((/** @type {Profile} */ profile) => {
  const { samples, lost, cut, unread, unnamed, comparison, event } = profile;
  /** @param {number} count @param {string} noun @param {number} whole */
  const fault = (count, noun, whole) =>
    count ? [make("li", "bad", `${counted(count, noun)} (${percent(count, whole)})`)] : [];
  const faults = [
    ...fault(lost, "lost sample", samples + lost),
    ...fault(cut, "cut stack", samples),
    ...fault(unread, "unread stack", samples),
    ...fault(unnamed, "unnamed sample", samples),
  ];
  const facts = comparison
    ? comparisonFacts(comparison, profile)
    : [`${counted(samples, "sample")} of ${event}`];
  if (!faults.length) facts.push("none lost, cut or unnamed");
  byId("facts").replaceChildren(...facts.map((text) => make("li", "", text)), ...faults);
});

const showNotices = memo((/** @type {Contents} */ contents, /** @type {Profile} */ profile) => {
  const notices = [...profile.omissions, ...contents.omissions, ...contents.warnings];
  if (!profile.samples) notices.unshift("There are no samples to show.");
  byId("notices").replaceChildren(...notices.map((text) => make("li", "", text)));
});

/** @param {Contents} contents @param {View} view */
export function showSummary(contents, { profile, threads, costs }) {
  showTitle(profile, threads);
  showFacts(profile);
  showNotices(contents, profile);
  const [samples, amount] = [costs.samples[0], costs.total[0]];
  const isAll = samples === profile.samples && amount >= profile.amount;
  const part = isAll ? "" : ` · ${percent(amount, profile.amount)} of all`;
  byId("totals").textContent =
    profile.samples && !samples && !amount
      ? "No sample passes the filters"
      : costText(profile, samples, amount) + part;
}
