// Spends three parts of its time in heavy and one in light, for argv[2] milliseconds of CPU time.
// They and middle are too long for V8 to inline.
const filler = "if (x === -1) x = JSON.parse(String(x)).a.b.c(x, x + 1, x + 2);".repeat(40);
const vm = require("vm");

function build(name) {
  const source = `(function ${name}(count) { let x = 1; ${filler}
    for (let i = 0; i < count; i++) x = (Math.imul(x, 31) + i) % 1000003;
    return x; })`;
  return vm.runInThisContext(source, { filename: `/${name}.js` });
}

const heavy = build("heavy");
const light = build("light");

// Rounds of one length could fall in step with the samples.
const middle = vm.runInThisContext(
  `(function middle(heavy, light) { let x = 1; ${filler}
    const count = 20000 + Math.floor(Math.random() * 40000);
    return heavy(3 * count) + light(count); })`,
  { filename: "/middle.js" },
);

function outer(milliseconds) {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < milliseconds * 1000) middle(heavy, light);
}

outer(Number(process.argv[2]));
console.log("done");
