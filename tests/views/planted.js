// The TypeScript compiler runs a transformer that is slow on every identifier.
const ts = require("typescript");

function checksum(name) {
  let seed = name.length;
  for (let i = 0; i < 1e3; i++) seed = (seed * 17 + i) % 1000003;
  for (let i = 0; i < 1e5; i++) seed = (seed * 31 + i) % 1000003; // HOT
  return seed;
}

const rename = (context) => {
  const visit = (node) =>
    ts.isIdentifier(node)
      ? ts.factory.createIdentifier(`v${checksum(node.text)}`)
      : ts.visitEachChild(node, visit, context);
  return visit;
};

const source = "function add(a: number, b: number) { return a + b; }\n".repeat(500);
ts.transpileModule(source, { transformers: { before: [rename] } });
