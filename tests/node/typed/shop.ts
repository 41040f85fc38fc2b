// A web shop on Express. It prints its port, and serves until its input ends.
import express from "express";

interface Item {
  id: number;
  name: string;
  price: number;
}

function listItems(count: number): Item[] {
  return Array.from({ length: count }, (_, id) => ({ id, name: `Item ${id}`, price: id * 1.25 }));
}

function distinctNames(items: Item[]): string[] {
  const seen: string[] = [];
  for (const item of items) {
    if (!seen.some((name) => name === item.name)) seen.push(item.name);
  }
  return seen;
}

const app = express();
app.use(express.json());
app.use(async function authorize(request, _response, next) {
  await Promise.resolve(/^Bearer (\w+)$/.exec(request.get("Authorization") ?? ""));
  next();
});
app.post("/shops/:shop/items", function search(request, response) {
  const items = listItems(request.body.count);
  response.json({ shop: request.params.shop, names: distinctNames(items), items });
});

const server = app.listen(0, "127.0.0.1", () => console.log(`${server.address().port}`));
process.stdin.resume().on("end", () => process.exit(0));
