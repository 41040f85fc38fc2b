// The table of functions: their costs, or in a comparison their changes.
import { functionKey } from "./data.js";
import {
  button,
  byId,
  headRow,
  make,
  markRow,
  refill,
  revealRow,
  shareCell,
  stepWithArrows,
} from "./dom.js";
import { AMOUNT_TITLES, counted, grouped, inUnit, signedPercent } from "./format.js";
import { fitButtons, functionButton } from "./names.js";
/** @import {Update} from "./address.js" */
/** @import {View} from "./view.js" */

const FUNCTIONS_AT_FIRST = 100;

export class FunctionTable {
  body = byId("function-rows");
  limit = FUNCTIONS_AT_FIRST;
  /** The functions of the rows. @type {number[]} */
  listed = [];
  /** @type {View | undefined} */
  view;

  /** @param {Update} update */
  constructor(update) {
    this.update = update;
    stepWithArrows(this.body, true);
    byId("more").onclick = () => {
      this.limit *= 2;
      if (this.view) this.list(this.view);
    };
  }

  /** @param {View} view */
  show(view) {
    const before = this.view;
    this.view = view;
    const isNewList = view.functions !== before?.functions;
    const isNewChoice = view.state.function !== before?.state.function;
    if (!isNewList && !isNewChoice) return;
    if (isNewList) {
      this.limit = FUNCTIONS_AT_FIRST;
      refill(byId("function-head"), [this.makeHead(view)]);
      byId("function-scroller").scrollTop = 0;
    }
    if (isNewList || !this.listed.includes(view.chosen)) this.list(view);
    markRow(this.body, this.listed.indexOf(view.chosen));
    if (isNewChoice) revealRow(this.body.children[this.listed.indexOf(view.chosen)]);
  }

  /** @param {View} view */
  makeHead({ profile, state }) {
    if (profile.comparison)
      return headRow(
        ["share wide-only", "Before"],
        ["share", "After"],
        ["number change", "Change"],
        ["verdict", "Verdict"],
        ["", "Function"],
      );
    /** @param {string} title @param {string} sort */
    const sorter = (title, sort) => button("", () => this.update({ sort }), title);
    const row = headRow(
      ["share", sorter("Self", "")],
      ["share", sorter("Total", "total")],
      ["number wide-only", AMOUNT_TITLES[profile.unit]],
      ["", "Function"],
      ["image wide-only", "Image"],
    );
    row.children[state.sort === "total" ? 1 : 0].setAttribute("aria-sort", "descending");
    return row;
  }

  /** @param {View} view @param {number} id */
  makeRow({ profile, costs, state }, id) {
    const choose = () => this.update({ function: functionKey(profile.functions[id]) });
    const name = make("td", "", functionButton(profile, id, choose));
    const row = profile.changes.get(id);
    if (row) {
      const before = shareCell(row.before, 100);
      before.classList.add("wide-only");
      const change = make("td", "number change", signedPercent(row.change));
      const verdict = make("td", "verdict", row.verdict);
      const cells = [before, shareCell(row.after, 100), change, verdict, name];
      return make("tr", row.significant ? "significant" : "within-noise", ...cells);
    }
    const [self, total] = [costs.functionSelf[id], costs.functionTotal[id]];
    const amount = state.sort === "total" ? total : self;
    return make(
      "tr",
      "",
      shareCell(self, costs.total[0]),
      shareCell(total, costs.total[0]),
      make("td", "number wide-only", amount ? inUnit(amount, profile.unit) : ""),
      name,
      make("td", "image wide-only", profile.functions[id][1]),
    );
  }

  /** The chosen function has a row even if it is beyond the limit. @param {View} view */
  list(view) {
    const { functions, chosen, matches, profile } = view;
    this.listed = functions.filter((id, rank) => rank < this.limit || id === chosen);
    refill(
      this.body,
      this.listed.map((id) => this.makeRow(view, id)),
    );
    fitButtons(this.body);
    const isCut = this.listed.length < functions.length;
    byId("more").hidden = !isCut;
    const cost = profile.comparison?.inclusive ? "total" : "self";
    byId("function-count").textContent =
      (isCut ? `${grouped(this.listed.length)} of ` : "") +
      counted(functions.length, matches ? "matching function" : "function") +
      (profile.comparison ? `, compared by ${cost} cost` : "");
    markRow(this.body, this.listed.indexOf(chosen));
  }
}
