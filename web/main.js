// Opens the data and connects the parts of the page. A part never changes another: it updates the
// address, and then all of them show the view that follows from it.
import { Address } from "./address.js";
import { Choices } from "./choices.js";
import { openData } from "./data.js";
import { Details } from "./details.js";
import { byId, hasModifier } from "./dom.js";
import { showEdits } from "./edits.js";
import { FlameGraph } from "./flame.js";
import { FunctionTable } from "./functions.js";
import { showHottest } from "./hottest.js";
import { Matcher } from "./matcher.js";
import { fitButtons } from "./names.js";
import { RangeFields } from "./range.js";
import { Search } from "./search.js";
import { showSummary } from "./summary.js";
import { ThreadFilter } from "./threads.js";
import { Timeline } from "./timeline.js";
import { TypeTable } from "./types.js";
import { makeView } from "./view.js";
/** @import {Update} from "./address.js" */
/** @import {Contents} from "./data.js" */
/** @import {View} from "./view.js" */

class Page {
  /** @param {Contents} contents @param {View} view @param {Update} update */
  constructor(contents, view, update) {
    this.contents = contents;
    this.update = update;
    this.flame = new FlameGraph(view, update);
    this.timeline = new Timeline(view, update);
    this.search = new Search(update, (frame) => this.flame.reveal(frame));
    this.types = new TypeTable(update);
    this.parts = [
      new Choices(contents, update),
      new ThreadFilter(update),
      new RangeFields(update),
      this.timeline,
      this.search,
      this.flame,
      new FunctionTable(update),
      new Details(view, update),
    ];
    document.onkeydown = (event) => this.press(event);
    // Also a scroll bar that appears changes the width.
    new ResizeObserver(() => this.resize()).observe(byId("top"));
    addEventListener("resize", () => this.resize());
    // The first click of a double click puts something else under the pointer.
    addEventListener("click", ignoreSecondClick, { capture: true });
  }

  /** @param {View} view */
  show(view) {
    const { profile, costs, state } = view;
    showSummary(this.contents, view);
    for (const part of this.parts) part.show(view);
    showEdits(profile, state.focus, state.hide, this.update);
    showHottest(profile, costs, this.update);
    const types = this.contents.types.find(({ event }) => event === profile.event);
    this.types.show(types, state.type);
  }

  resize() {
    this.flame.layOut();
    this.draw();
    fitButtons(document.body);
  }

  draw() {
    this.flame.draw();
    this.timeline.draw();
  }

  /** @param {KeyboardEvent} event */
  press(event) {
    const { key, target } = event;
    const { profile, frames } = this.flame.view;
    /** @type {Record<string, () => void>} */
    const actions = {
      "/": () => this.search.field.focus(),
      n: () => this.search.step(1),
      N: () => this.search.step(-1),
      i: () => byId("invert").click(),
      f: () => byId("focus-function").click(),
      h: () => byId("hide-function").click(),
      r: () => byId("reset").click(),
      v: () => byId(profile.frames === "all" ? "frames-program" : "frames-all").click(),
      Escape: () => this.flame.zoom(frames.root),
    };
    const typing = target instanceof Element && target.matches("select, input:not(#invert)");
    if (typing || hasModifier(event) || !actions[key]) return;
    event.preventDefault();
    actions[key]();
  }
}

/** @param {MouseEvent} event */
function ignoreSecondClick(event) {
  if (event.detail < 2 || !(event.target instanceof Element)) return;
  if (!event.target.closest("input, label, .repeats")) event.stopPropagation();
}

/** @type {Page | undefined} */
let page;

/** @param {boolean} dark */
function setTheme(dark) {
  document.documentElement.classList.toggle("dark", dark);
  byId("theme").textContent = dark ? "Light theme" : "Dark theme";
  byId("theme").onclick = () => setTheme(!dark);
  page?.draw();
}

/** @param {unknown} error */
function showFailure(error) {
  const reason = error instanceof Error ? error.message : error;
  byId("loading").textContent = `This page is damaged, or the browser is too old: ${reason}.`;
  byId("loading").hidden = false;
  byId("main").hidden = true;
  document.body.setAttribute("aria-busy", "false");
}

async function start() {
  const { contents, load } = await openData(document.getElementById("data")?.textContent ?? "");
  const refresh = () => void render().catch(showFailure);
  const address = new Address(refresh);
  const matcher = new Matcher(refresh);
  async function render() {
    const { state } = address;
    document.body.setAttribute("aria-busy", "true");
    const profile = await load(state.event, state.frames);
    if (state !== address.state) return;
    const view = makeView(profile, state, matcher.find(profile, state.search));
    byId("loading").hidden = true;
    byId("main").hidden = false;
    (page ??= new Page(contents, view, address.update)).show(view);
    document.body.setAttribute("aria-busy", String(Boolean(view.outcome.pending)));
  }
  await render();
}

const prefersDark = matchMedia("(prefers-color-scheme: dark)");
prefersDark.onchange = () => setTheme(prefersDark.matches);
setTheme(prefersDark.matches);
start().catch(showFailure);
