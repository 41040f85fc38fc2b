// What was recorded, and how far it can be trusted.
import { byId, counted, duration, make, percent } from "./dom.js";
/** @import {Costs} from "./costs.js" */
/** @import {Profile} from "./data.js" */

/** @param {Profile} profile @param {string} title */
export function showSummary(profile, title) {
  const { samples, lost, cut, unread, unnamed } = profile;
  document.title = `${title} – Hotline`;
  byId("title").textContent = title;
  /** @param {number} count @param {string} noun @param {number} whole */
  const fault = (count, noun, whole) =>
    make(
      "li",
      count ? "bad" : "",
      counted(count, noun),
      count ? ` (${percent(count, whole)})` : "",
    );
  byId("facts").append(
    make("li", "", `${counted(samples, "sample")} of ${profile.event}`),
    fault(lost, "lost sample", samples + lost),
    fault(cut, "cut stack", samples),
    ...(unread ? [fault(unread, "unread stack", samples)] : []),
    fault(unnamed, "unnamed sample", samples),
    ...(profile.framesNote ? [make("li", "", profile.framesNote)] : []),
  );
  const notices = [...profile.omissions, ...profile.warnings];
  if (!samples) notices.unshift("There are no samples to show.");
  byId("notices").append(...notices.map((text) => make("li", "", text)));
}

/** @param {Profile} profile @param {Costs} costs */
export function showTotals(profile, costs) {
  const facts = [
    counted(costs.samples[0], "sample"),
    profile.inNanoseconds && duration(costs.total[0]),
    costs.samples[0] < profile.samples && `${percent(costs.total[0], profile.amount)} of all`,
  ];
  byId("totals").textContent = facts.filter(Boolean).join(" · ");
}
