// Loads the profile and connects the parts of the page.
import { Costs } from "./costs.js";
import { loadProfile } from "./data.js";
import { byId, control, counted, percent } from "./dom.js";
import { FlameGraph } from "./flame.js";
import { FunctionTable } from "./functions.js";
import { showSummary, showTotals } from "./summary.js";
import { ThreadFilter } from "./threads.js";
import { Timeline } from "./timeline.js";
import { showTypes } from "./types.js";
/** @import {Profile} from "./data.js" */

/** A test for names: /a pattern/, or else plain text in any case. @param {string} query */
function nameTest(query) {
  const text = query.toLowerCase();
  const plain = (/** @type {string} */ name) => name.toLowerCase().includes(text);
  if (!/^\/.+\/$/.test(query)) return plain;
  try {
    const pattern = new RegExp(query.slice(1, -1));
    return (/** @type {string} */ name) => pattern.test(name);
  } catch {
    return plain;
  }
}

class Page {
  query = control("search", HTMLInputElement);
  inverted = control("invert", HTMLInputElement);

  /** @param {Profile} profile */
  constructor(profile) {
    this.profile = profile;
    this.filter = new ThreadFilter(profile, () => this.recount());
    showSummary(profile, this.filter.busiestProcess);
    showTypes(profile);
    this.timeline = new Timeline(profile, () => this.recount());
    this.costs = new Costs(profile, this.filter.chosen(), this.timeline);
    this.table = new FunctionTable(profile, this.costs);
    this.flame = new FlameGraph(profile, this.costs, (id) => this.table.choose(id));
    this.query.oninput = () => this.search();
    this.inverted.onchange = () => this.flame.show(this.costs, this.inverted.checked);
    document.onkeydown = (event) => this.press(event);
    this.show();
  }

  recount() {
    this.costs = new Costs(this.profile, this.filter.chosen(), this.timeline);
    this.show();
  }

  show() {
    showTotals(this.profile, this.costs);
    this.search();
    this.timeline.show(this.filter.chosen());
    this.flame.show(this.costs, this.inverted.checked);
  }

  search() {
    const test = nameTest(this.query.value);
    const matches = this.query.value
      ? this.profile.functions.map(([name], id) => id > 0 && test(name))
      : null;
    const found = matches && this.costs.covered(matches);
    byId("matches").textContent = found
      ? `Matched: ${percent(found.amount, this.costs.total[0])} · ${counted(found.samples, "sample")}`
      : "";
    this.flame.highlight(matches);
    this.table.show(this.costs, matches);
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { key, target } = event;
    const typing = target instanceof Element && target.matches("select, input:not(#invert)");
    if (typing || event.altKey || event.ctrlKey || event.metaKey) return;
    if (key === "/") this.query.focus();
    else if (key === "i") this.inverted.click();
    else if (key === "Escape") this.flame.zoom(this.flame.tree.root);
    else return;
    event.preventDefault();
  }
}

/** @type {Page | undefined} */
let page;

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.classList.toggle("dark", dark);
  byId("theme").textContent = dark ? "Light theme" : "Dark theme";
  byId("theme").onclick = () => setTheme(!dark);
  page?.flame.draw();
  page?.timeline.draw();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);
try {
  const profile = await loadProfile(byId("data").textContent ?? "");
  byId("main").hidden = false;
  page = new Page(profile);
  byId("loading").hidden = true;
} catch (error) {
  byId("loading").textContent = `This page is damaged, or the browser is too old: ${error}`;
  throw error;
}
