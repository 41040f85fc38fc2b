// A small web shop for bench/gate.py. Usage: node shop.js ROUNDS. It prints its port, and serves
// until /quit. ROUNDS sets the work in scoreRisk, and changes nothing else.
const { createServer } = require("node:http");

/** @typedef {{ sku: string, title: string, cents: number, count: number }} Item */
/** @typedef {{ sku: string, title: string, group: string, cents: number }} Line */

const rounds = Number(process.argv[2]);
/** @type {Map<number, string>} */
const recent = new Map();

/** @param {Item} item @returns {Line} */
function parseLine(item) {
  const match = /^([A-Z]{3})-(\d+)$/.exec(item.sku);
  if (!match) throw new Error(item.sku);
  const words = item.title.split(" ").map((word) => word[0].toUpperCase() + word.slice(1));
  const cents = item.cents * item.count;
  return { sku: item.sku, title: words.join(" "), group: match[1], cents };
}

/** @param {number} cents */
const addTax = (cents) => (cents * 0.0119).toFixed(2);

/** @param {string} text */
const escape = (text) => text.replace(/[&<>]/g, (sign) => `&#${sign.charCodeAt(0)};`);

/** @param {number} seed */
function scoreRisk(seed) {
  for (let i = 0; i < rounds; i++) seed = (seed * 31 + i) % 1000003;
  return seed;
}

/** @param {Line[]} lines */
function render(lines) {
  return lines.map((line) => `<tr><td>${escape(line.title)}<td>${addTax(line.cents)}</tr>`).join("");
}

/** @param {{ id: number, items: Item[] }} order */
function placeOrder(order) {
  const lines = order.items.map(parseLine);
  lines.sort((a, b) => a.group.localeCompare(b.group) || b.cents - a.cents);
  /** @type {Record<string, number>} */
  const groups = {};
  for (const line of lines) groups[line.group] = (groups[line.group] ?? 0) + line.cents;
  const page = render(lines);
  recent.set(order.id, page);
  recent.delete(order.id - 500);
  return { risk: scoreRisk(order.id), groups, top: lines.slice(0, 10), page };
}

const server = createServer(async (request, response) => {
  const chunks = [];
  for await (const chunk of request) chunks.push(chunk);
  if (request.url === "/quit") response.end(() => process.exit());
  else response.end(JSON.stringify(placeOrder(JSON.parse(Buffer.concat(chunks).toString()))));
});
server.listen(0, "127.0.0.1", () => {
  console.log(`${/** @type {import("node:net").AddressInfo} */ (server.address()).port}`);
});
