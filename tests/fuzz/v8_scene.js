// Builds a stack with each kind of V8's frames, and stays in it. It needs --allow-natives-syntax.
const vm = require("vm");

const sized = (bytes) => [bytes.length, ...bytes];
const text = (string) => sized([...Buffer.from(string)]);
const section = (kind, ...bytes) => [kind, ...sized(bytes)];
const bytes = [
  ...[0, ...Buffer.from("asm"), 1, 0, 0, 0],
  ...section(1, 1, 0x60, 0, 0), // one type
  ...section(2, 1, ...text("js"), ...text("next"), 0, 0), // one import
  ...section(3, 1, 0), // one function
  ...section(7, 1, ...text("run"), 0, 1), // its export
  ...section(10, 1, ...sized([0, 0x10, 0, 0x0b])), // which calls the import
  ...section(0, ...text("name"), ...section(1, 1, 1, ...text("in_wasm"))),
];
globalThis.wrap = (next) =>
  new WebAssembly.Instance(new WebAssembly.Module(new Uint8Array(bytes)), { js: { next } }).exports
    .run;

const map = { version: 3, sources: ["a.ts"], names: ["x"], mappings: "AAAA;AACAA;AACA;AACA;AACA" };
vm.runInThisContext(
  `let subject = "aab";
  function search() { return /(a+)+b/.test(subject); }
  function inlined() { return !search(); }
  function optimized() { return !inlined(); }
  const wasm = wrap(optimized);
  function inlined_by_maglev() { wasm(); }
  function maglev() { inlined_by_maglev(); }
  function baseline() { maglev(); }
  function interpreted_π() { baseline(); }
  %NeverOptimizeFunction(search);
  %PrepareFunctionForOptimization(inlined);
  %PrepareFunctionForOptimization(optimized);
  %PrepareFunctionForOptimization(inlined_by_maglev);
  %PrepareFunctionForOptimization(maglev);
  for (let i = 0; i < 3; i++) interpreted_π();
  %OptimizeFunctionOnNextCall(optimized);
  %OptimizeMaglevOnNextCall(maglev);
  %CompileBaseline(baseline);
  interpreted_π();
  subject = "a".repeat(60);
  interpreted_π();
  //# sourceMappingURL=data:application/json;base64,${btoa(JSON.stringify(map))}`,
  { filename: "/scene.js" },
);
