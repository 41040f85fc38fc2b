// The sampled data types, and the members of the chosen one.
import { buttonCell, byId, counted, make, markRow, shareCell, stepWithArrows } from "./dom.js";
/** @import {DataType, Profile} from "./data.js" */

/** @param {DataType} type @param {number} whole */
function showMembers(type, whole) {
  const itself = { ...type, depth: -1, offset: 0, type: "" };
  if (type.leftOut) itself.type = `${counted(type.leftOut, "row")} left out`;
  const rows = [itself, ...type.members].map((member) => {
    const name = make("td", "", member.name);
    name.style.textIndent = `${member.depth + 1}em`;
    return make(
      "tr",
      "",
      shareCell(member.reads, whole),
      shareCell(member.writes, whole),
      make("td", "number", String(member.offset)),
      make("td", "number", String(member.size)),
      name,
      make("td", "dim", member.type),
    );
  });
  byId("member-rows").replaceChildren(...rows);
}

/** @param {Profile} profile */
export function showTypes({ types }) {
  if (!types?.list.length) return;
  const body = byId("type-rows");
  const choose = (/** @type {number} */ index) => {
    markRow(body, index);
    showMembers(types.list[index], types.total);
  };
  types.list.forEach((type, index) => {
    const share = shareCell(type.reads + type.writes, types.total);
    const name = buttonCell(type.name, "", () => choose(index));
    body.append(make("tr", "", share, make("td", "number", String(type.size)), name));
  });
  stepWithArrows(body);
  choose(0);
  const leftOut = types.leftOut ? `Left out: ${counted(types.leftOut, "colder type")}. ` : "";
  byId("types-note").textContent = `Shares of the whole recording. ${leftOut}${types.note}`;
  byId("types").hidden = false;
}
