// The table of functions, and the callers and callees of the chosen one.
import { ranked } from "./costs.js";
import { FIRST_FUNCTION } from "./data.js";
import { buttonCell, byId, counted, make, markRow, shareCell, stepWithArrows } from "./dom.js";
import { showSource } from "./source.js";
/** @import {Costs} from "./costs.js" */
/** @import {Profile} from "./data.js" */

const FUNCTIONS_AT_ONCE = 100;
const NEIGHBOURS_AT_ONCE = 5;

export class FunctionTable {
  body = byId("function-rows");
  /** @type {number[]} */
  listed = [];
  /** @type {boolean[] | null} */
  matches = null;
  limit = FUNCTIONS_AT_ONCE;
  order = "self";
  /** 0 until the user chooses; the first row stands in. */
  chosen = 0;

  /** @param {Profile} profile @param {Costs} costs */
  constructor(profile, costs) {
    this.profile = profile;
    this.costs = costs;
    stepWithArrows(this.body);
    for (const order of ["self", "total"])
      byId(`by-${order}`).onclick = () => {
        this.order = order;
        this.list();
      };
    byId("more").onclick = () => {
      this.limit *= 2;
      this.list();
    };
  }

  /** @param {Costs} costs @param {boolean[] | null} matches */
  show(costs, matches) {
    this.costs = costs;
    this.matches = matches;
    this.list();
  }

  list() {
    const { functionSelf: self, functionTotal: total } = this.costs;
    const whole = this.costs.total[0];
    const ids = ranked(total).filter(
      (id) => this.matches?.[id] ?? (id >= FIRST_FUNCTION || self[id]),
    );
    if (this.order === "self") ids.sort((a, b) => self[b] - self[a]);
    this.listed = ids.slice(0, this.limit);
    this.body.replaceChildren();
    for (const id of this.listed) {
      const name = this.nameCell(id, () => this.choose(id));
      const image = make("td", "image", this.profile.functions[id][1]);
      this.body.append(
        make("tr", "", shareCell(self[id], whole), shareCell(total[id], whole), name, image),
      );
    }
    byId("more").hidden = ids.length <= this.limit;
    byId("function-count").textContent =
      (ids.length > this.limit ? `${this.limit} of ` : "") +
      counted(ids.length, this.matches ? "matching function" : "function");
    document.querySelector("[aria-sort]")?.removeAttribute("aria-sort");
    byId(`by-${this.order}`).parentElement?.setAttribute("aria-sort", "descending");
    this.choose(this.chosen);
  }

  /** @param {number} id @param {() => void} action */
  nameCell(id, action) {
    const [name, , kind] = this.profile.functions[id];
    return buttonCell(name, `function ${kind}`, action);
  }

  /** @param {number} chosen */
  choose(chosen) {
    this.chosen = chosen;
    const id = chosen || (this.listed[0] ?? 0);
    markRow(this.body, this.listed.indexOf(id));
    byId("function-name").textContent = this.profile.functions[id][0];
    const { callers, callees } = this.costs.neighbours(id);
    this.listNeighbours(byId("callers"), callers, NEIGHBOURS_AT_ONCE);
    this.listNeighbours(byId("callees"), callees, NEIGHBOURS_AT_ONCE);
    showSource(this.profile, id);
  }

  /** @param {HTMLElement} body @param {Float64Array} amounts @param {number} limit */
  listNeighbours(body, amounts, limit) {
    const ids = ranked(amounts).filter((id) => id > 0);
    body.replaceChildren();
    for (const id of ids.slice(0, limit)) {
      const name = this.nameCell(id, () => {
        this.choose(id);
        (body.querySelector("button") ?? byId("details")).focus();
      });
      body.append(make("tr", "", shareCell(amounts[id], this.costs.total[0]), name));
    }
    if (ids.length <= limit) return;
    const more = buttonCell(`${ids.length - limit} more…`, "dim", () => {
      this.listNeighbours(body, amounts, limit * 8);
      body.querySelectorAll("button")[limit].focus();
    });
    body.append(make("tr", "", make("td", ""), more));
  }
}
