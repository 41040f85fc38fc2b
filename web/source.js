// A function's source lines with their cost.
import { byId, counted, make, shareCell } from "./dom.js";
/** @import {Profile, SourceFile} from "./data.js" */

/** @param {SourceFile} file */
const costOf = (file) => file.lines.reduce((sum, [, , total]) => sum + total, 0);

/** @param {SourceFile} file @param {number} whole */
function listFile({ path, found, changed, lines }, whole) {
  const remarks = [
    "shares of the whole recording",
    !found && "its text is not available",
    changed && "changed since the recording, so the text may not match",
  ];
  const heading = make(
    "p",
    "",
    path,
    make("span", "dim", ` · ${remarks.filter(Boolean).join(" · ")}`),
  );
  const titles = [
    ["share", "Self"],
    ["share", "Total"],
    ["number", "Line"],
    ["", "Source"],
  ];
  const head = make("tr", "", ...titles.map(([className, text]) => make("th", className, text)));
  const indents = lines.map(([, , , text]) => text.search(/\S/)).filter((at) => at >= 0);
  const margin = Math.min(...indents);
  const rows = lines.map(([number, self, total, text], i) =>
    make(
      "tr",
      i && lines[i - 1][0] + 1 < number ? "gap" : "",
      shareCell(self, whole),
      shareCell(total, whole),
      make("td", "number", String(number)),
      make("td", "code", text.slice(margin)),
    ),
  );
  return [heading, make("table", "", make("thead", "", head), make("tbody", "", ...rows))];
}

/** @param {Profile} profile @param {number} id */
export function showSource(profile, id) {
  const source = profile.sources[id];
  const files = source?.files.sort((a, b) => costOf(b) - costOf(a)) ?? [];
  const parts = files.flatMap((file) => listFile(file, profile.amount));
  const remark = (/** @type {string} */ text) => parts.push(make("p", "dim", text));
  if (source?.leftOut) remark(`Left out: ${counted(source.leftOut, "colder line")}.`);
  if (!source && profile.sourcesLeftOut)
    remark(
      "No source lines: this page has them only for the hottest functions with line information.",
    );
  else if (!source) remark("This page has no source lines for this function.");
  byId("source").replaceChildren(...parts);
}
