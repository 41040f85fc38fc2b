// The sampled data types, and the members of the chosen one.
import { button, byId, make, markRow, revealRow, shareCell, stepWithArrows } from "./dom.js";
import { counted } from "./format.js";
import { memo } from "./memo.js";
/** @import {Update} from "./address.js" */
/** @import {Accessed, DataType, DataTypes, Member} from "./data.js" */

/** @param {Accessed} accessed */
const accessesOf = ({ reads, writes }) => reads + writes;

/** Among those that have no rows of their own members. @param {Member[]} members */
function hottestMember(members) {
  const innermost = members.filter((member, i) => !(members[i + 1]?.depth > member.depth));
  return innermost.filter(accessesOf).sort((a, b) => accessesOf(b) - accessesOf(a))[0];
}

const showMembers = memo((/** @type {DataType} */ type, /** @type {number} */ whole) => {
  const itself = { ...type, depth: -1, offset: 0, type: "" };
  if (type.leftOut) itself.type = `${counted(type.leftOut, "colder row")} left out`;
  const hottest = hottestMember(type.members);
  const rows = [itself, ...type.members].map((member) => {
    const text = make("div", "", member.name, " ", make("span", "dim", member.type));
    const name = make("td", "member", text);
    name.title = text.textContent ?? "";
    name.style.setProperty("--depth", String(member.depth + 1));
    return make(
      "tr",
      member === hottest ? "hottest" : "",
      shareCell(member.reads, whole),
      shareCell(member.writes, whole),
      make("td", "number", String(member.offset)),
      make("td", "number wide-only", String(member.size)),
      name,
    );
  });
  byId("member-rows").replaceChildren(...rows);
  byId("member-scroller").scrollTop = 0;
  revealRow(byId("member-rows").querySelector(".hottest"));
});

/** Two images may have types of one name. @param {DataType} type */
const typeKey = (type) => `${type.name}:${type.size}`;

export class TypeTable {
  body = byId("type-rows");

  /** @param {Update} update */
  constructor(update) {
    this.update = update;
    stepWithArrows(this.body, true);
  }

  /** @param {DataTypes | undefined} types @param {string} chosen */
  show(types, chosen) {
    byId("types").hidden = !types?.list.length;
    if (!types?.list.length) return;
    this.list(types);
    this.choose(types, chosen);
  }

  list = memo((/** @type {DataTypes} */ { list, total, leftOut, note }) => {
    const rows = list.map((type) => {
      const name = button("", () => this.update({ type: typeKey(type) }), type.name);
      name.title = type.name;
      const size = make("td", "number", String(type.size));
      return make("tr", "", shareCell(accessesOf(type), total), size, make("td", "", name));
    });
    this.body.replaceChildren(...rows);
    const omission = leftOut ? `Left out: ${counted(leftOut, "colder type")}. ` : "";
    byId("types-note").textContent = `Shares of the whole recording. ${omission}${note}`;
  });

  choose = memo((/** @type {DataTypes} */ { list, total }, /** @type {string} */ key) => {
    const index = Math.max(list.map(typeKey).indexOf(key), 0);
    markRow(this.body, index);
    revealRow(this.body.children[index]);
    showMembers(list[index], total);
  });
}
