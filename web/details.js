// The chosen function: its costs, callers and callees, and source lines.
import { ranked } from "./costs.js";
import { functionKey } from "./data.js";
import {
  button,
  byId,
  hasModifier,
  headRow,
  make,
  setTabStop,
  shareCell,
  stepWithArrows,
} from "./dom.js";
import { offerEdits } from "./edits.js";
import { inUnit, percent, signedPercent } from "./format.js";
import { memo } from "./memo.js";
import { fitButtons, functionButton, headingName } from "./names.js";
import { hottestPlace, showSource } from "./source.js";
/** @import {Update} from "./address.js" */
/** @import {Costs} from "./costs.js" */
/** @import {Profile} from "./data.js" */
/** @import {View} from "./view.js" */

const NEIGHBOURS_AT_FIRST = 4;

/** @typedef {{amounts: Float64Array, whole: number}} Column */

/** One set of costs, or those before and after. @param {View} view */
function sidesOf({ costs, otherCosts, side }) {
  if (!otherCosts) return [costs];
  return side === "before" ? [costs, otherCosts] : [otherCosts, costs];
}

/** @param {Profile} profile @param {Costs[]} sides @param {number} id */
function describeFunction(profile, sides, id) {
  /** @param {"functionSelf" | "functionTotal"} which */
  const cost = (which) =>
    sides.map((costs) => percent(costs[which][id], costs.total[0])).join(" → ") +
    (sides.length > 1 ? "" : ` (${inUnit(sides[0][which][id], profile.unit)})`);
  const row = profile.changes.get(id);
  const facts = [
    row && `${signedPercent(row.change)}, ${row.verdict}`,
    `Self ${cost("functionSelf")}`,
    `Total ${cost("functionTotal")}`,
    profile.functions[id][1],
    hottestPlace(profile, id),
  ];
  return facts.filter(Boolean).join(" · ");
}

export class Details {
  /** @param {View} view @param {Update} update */
  constructor(view, update) {
    this.view = view;
    this.update = update;
    this.connect(byId("callers"), "ArrowRight", byId("callees"));
    this.connect(byId("callees"), "ArrowLeft", byId("callers"));
  }

  /** @param {HTMLElement} list @param {string} key The one that leads to `other`. @param {HTMLElement} other */
  connect(list, key, other) {
    stepWithArrows(list, false);
    list.onkeydown = (event) => {
      if (event.key === key && !hasModifier(event)) other.querySelector("button")?.focus();
    };
  }

  /** @param {View} view */
  show(view) {
    const { profile, chosen } = (this.view = view);
    offerEdits("function", view, chosen, this.update);
    this.showCosts(view.costs, chosen);
    this.showSource(profile, chosen);
  }

  showSource = memo(showSource);

  showCosts = memo((/** @type {Costs} */ _, /** @type {number} */ id) => {
    const { profile } = this.view;
    const sides = sidesOf(this.view);
    const [[whole], heading] = [profile.functions[id], headingName(profile, id)];
    byId("function-name").textContent = id ? heading : "No function";
    byId("whole-name").textContent = whole === heading ? "" : whole;
    byId("function-name").scrollTop = byId("whole-name").scrollTop = 0;
    byId("function-facts").textContent = id ? describeFunction(profile, sides, id) : "";
    const hadFocus = document.activeElement?.closest("#callers, #callees");
    const found = sides.map((costs) => costs.neighbours(id || -1));
    for (const which of /** @type {const} */ (["callers", "callees"])) {
      const columns = sides.map(({ total }, i) => ({ amounts: found[i][which], whole: total[0] }));
      const titles = sides.length > 1 ? ["Before", "After"] : ["Share"];
      const name = which === "callers" ? "Callers" : "Callees";
      const head = titles.map((title) => /** @type {[string, string]} */ (["share", title]));
      byId(`${which}-head`).replaceChildren(headRow(...head, ["", name]));
      this.list(byId(which), columns, NEIGHBOURS_AT_FIRST);
    }
    byId("neighbours").scrollTop = 0;
    if (hadFocus) (hadFocus.querySelector("button") ?? byId("details")).focus();
  });

  /** @param {HTMLElement} body @param {Column[]} columns @param {number} limit */
  list(body, columns, limit) {
    const { profile } = this.view;
    const largestShares = columns[0].amounts.map((_, id) =>
      columns.reduce((most, { amounts, whole }) => Math.max(most, amounts[id] / (whole || 1)), 0),
    );
    const ids = ranked(largestShares).filter((id) => id > 0);
    const shown = ids.length > limit + 1 ? ids.slice(0, limit) : ids;
    const rows = shown.map((id) => {
      const choose = () => this.update({ function: functionKey(profile.functions[id]) });
      const shares = columns.map(({ amounts, whole }) => shareCell(amounts[id], whole));
      return make("tr", "", ...shares, make("td", "", functionButton(profile, id, choose)));
    });
    if (shown.length < ids.length) {
      const showMore = () => {
        this.list(body, columns, limit * 8);
        body.querySelectorAll("button")[limit].focus();
      };
      const more = make("td", "dim", button("", showMore, `${ids.length - limit} more…`));
      rows.push(make("tr", "", ...columns.map(() => make("td", "")), more));
    }
    body.replaceChildren(...rows);
    setTabStop(body, 0);
    fitButtons(body);
  }
}
