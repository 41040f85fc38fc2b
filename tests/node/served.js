// Warms up, prints its pid, works once it gets a line of input, and prints a line.
const vm = require("vm");
const fs = require("fs");

// The padding keeps V8 from inlining a function. It adds no line.
const padding = "if (x === -1) x = JSON.parse(String(x)).a.b.c(x, x + 1, x + 2);".repeat(40);
const source = fs.readFileSync(`${__dirname}/callers.js`, "utf8").replaceAll("/* pad */", padding);
const outer = vm.runInThisContext(source, { filename: `${__dirname}/callers.js` });

function work(milliseconds) {
  const start = process.cpuUsage();
  while (process.cpuUsage(start).user < milliseconds * 1000) outer(1);
}

work(150);
console.log(String(process.pid));
process.stdin.once("data", () => {
  work(300);
  console.log("done");
  process.stdin.destroy();
});
