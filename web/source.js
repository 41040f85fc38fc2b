// A function's source lines, with their shares of its cost.
import { byId, headRow, make, revealRow, shareCell } from "./dom.js";
import { AMOUNT_TITLES, counted, grouped, inUnit } from "./format.js";
/** @import {Line, Profile, Source, SourceFile} from "./data.js" */

/** With less of its cost in its own code than this, a function's hottest line is a call. */
const NOTABLE_SELF = 0.1;

/** @param {Source} source */
function hottestLine({ self, total, files }) {
  const costOf = (/** @type {Line} */ line) => (self >= NOTABLE_SELF * total ? line[1] : line[2]);
  const all = files.flatMap((file) => file.lines.map((line) => ({ file, line })));
  return all.reduce((best, other) => (costOf(other.line) > costOf(best.line) ? other : best));
}

/** Such as "app.py:12", or nothing. @param {Profile} profile @param {number} id */
export function hottestPlace(profile, id) {
  if (!profile.sources[id]) return "";
  const { file, line } = hottestLine(profile.sources[id]);
  return `${file.path.split("/").pop()}:${line[0]}`;
}

/** @param {Profile} profile @param {Source} source @param {SourceFile} file @param {Line} hottest */
function listFile({ unit }, source, { path, found, changed, lines }, hottest) {
  const remarks = [
    !found && " · its text is not available",
    changed && " · changed since the recording, so the text may not match",
  ];
  const heading = make("p", "", path, make("span", "dim", remarks.filter(Boolean).join("")));
  const amountClass = unit === "samples" ? "absent" : "number wide-only";
  const head = headRow(
    ["share", "Self"],
    ["share", "Total"],
    ["number", "Samples"],
    [amountClass, AMOUNT_TITLES[unit]],
    ["number line", "Line"],
    ["", "Source"],
  );
  const indents = lines.map(([, , , , text]) => text.search(/\S/)).filter((at) => at >= 0);
  const margin = Math.min(...indents);
  const rows = lines.map((line, i) => {
    const [number, self, total, samples, text] = line;
    const row = make(
      "tr",
      i && lines[i - 1][0] + 1 < number ? "gap" : "",
      shareCell(self, source.self),
      shareCell(total, source.total),
      make("td", "number", samples ? grouped(samples) : ""),
      make("td", amountClass, total ? inUnit(total, unit) : ""),
      make("td", "number line", String(number)),
      make("td", "code", text.slice(margin)),
    );
    row.style.setProperty("--indent", `${Math.max(text.slice(margin).search(/\S/), 0)}ch`);
    row.classList.toggle("hottest", line === hottest);
    return row;
  });
  return [heading, make("table", "", make("thead", "", head), make("tbody", "", ...rows))];
}

/** @param {Profile} profile @param {number} id */
export function showSource(profile, id) {
  const source = profile.sources[id];
  const parts = [];
  const remark = (/** @type {string} */ text) => parts.push(make("p", "dim", text));
  if (source) {
    const { file: first, line } = hottestLine(source);
    for (const file of new Set([first, ...source.files]))
      parts.push(...listFile(profile, source, file, line));
    if (source.leftOut) remark(`Left out: ${counted(source.leftOut, "colder line")}.`);
    const scope = profile.comparison ? "after the change" : "in the whole recording";
    remark(`Shares are of this function's self and total cost ${scope}.`);
  } else if (profile.functions[id][1] === "[runtime]") {
    remark("This is the runtime's own work. The view of all frames shows its functions.");
  } else if (id && profile.sourcesLeftOut) {
    remark(
      "No source lines: this page has them only for the hottest functions with line information.",
    );
  } else if (id) {
    remark("This page has no source lines for this function.");
  }
  const pane = byId("source");
  pane.replaceChildren(...parts);
  pane.scrollTo(0, 0);
  revealRow(pane.querySelector(".hottest"));
}
