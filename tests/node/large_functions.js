// Runs many functions that each compile to much machine code, for half a second of CPU time.
const body = "x = (x * 31 + o.a) | 0;\n".repeat(150);
const functions = Array.from({ length: 100 }, (_, n) =>
  new Function(`return function large${n}(x, o) {\n${body}return x; }`)(),
);

const start = process.cpuUsage();
while (process.cpuUsage(start).user < 500000) {
  for (const large of functions) for (let i = 0; i < 20; i++) large(i, { a: i });
}
