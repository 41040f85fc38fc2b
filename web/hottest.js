// The answer at the top of the page: the functions that cost most, or those that changed.
import { ranked } from "./costs.js";
import { functionKey, isRealFunction } from "./data.js";
import { byId, make, refill } from "./dom.js";
import { percent, signedPercent } from "./format.js";
import { memo } from "./memo.js";
import { fitButtons, functionButton } from "./names.js";
import { hottestPlace } from "./source.js";
/** @import {Update} from "./address.js" */
/** @import {Costs} from "./costs.js" */
/** @import {Profile} from "./data.js" */

const HOTTEST_SHOWN = 3;

/** Each is a function and its figure. @param {Profile} profile @param {Costs} costs @returns {[number, string][]} */
function findHottest(profile, { functionSelf, total }) {
  if (profile.comparison)
    return profile.comparison.rows
      .filter((row) => row.significant)
      .map((row) => [row.id, signedPercent(row.change)]);
  return ranked(functionSelf)
    .filter((id) => isRealFunction(profile, id))
    .slice(0, HOTTEST_SHOWN)
    .map((id) => [id, percent(functionSelf[id], total[0])]);
}

export const showHottest = memo(
  (/** @type {Profile} */ profile, /** @type {Costs} */ costs, /** @type {Update} */ update) => {
    const items = findHottest(profile, costs)
      .slice(0, HOTTEST_SHOWN)
      .map(([id, figure]) => {
        const name = functionButton(profile, id, () => {
          update({ function: functionKey(profile.functions[id]) });
          // The panes have their new sizes by the next frame.
          requestAnimationFrame(() => byId("details").scrollIntoView({ block: "nearest" }));
          byId("details").focus({ preventScroll: true });
        });
        const place = make("span", "dim", hottestPlace(profile, id));
        place.title = "Its hottest line";
        return make("li", "", make("b", "", figure), name, place);
      });
    const none = profile.comparison ? "No function changed beyond noise." : "None";
    byId("hottest-heading").textContent = profile.comparison ? "Changed" : "Hottest functions";
    refill(byId("hottest"), items.length ? items : [make("li", "dim", none)]);
    fitButtons(byId("hottest"));
  },
);
