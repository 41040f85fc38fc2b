// Makes, runs and drops functions for argv[2] milliseconds of CPU time, so that the collector moves
// their code and others take their place. Prints when each ran: its number, start and end.
const vm = require("vm");

function build(number) {
  const padding = "if (x === -1) x = String(x).length;".repeat(number % 7);
  const source = `(function outer_${number}(count) {
    const inner_${number} = (x, i) => { ${padding} return (Math.imul(x, 31) + i) % 1000003; };
    let x = ${number};
    for (let i = 0; i < count; i++) x = inner_${number}(x, i);
    return x; })`;
  return vm.runInThisContext(source, { filename: `/file_${number}.js` });
}

const log = [];
const kept = [];

function turn({ number, work }, count) {
  const start = process.hrtime.bigint();
  work(count);
  log.push(`${number} ${start} ${process.hrtime.bigint()}`);
}

const begun = process.cpuUsage();
for (let number = 0; process.cpuUsage(begun).user < process.argv[2] * 1000; number++) {
  const entry = { number, work: build(number) };
  // The longer turns reach the higher tiers.
  turn(entry, [300, 3000, 20000, 150000][number % 4]);
  kept[Math.floor(Math.random() * 12)] = entry;
  turn(kept[Math.floor(Math.random() * 12)] ?? entry, 5000);
  if (number % 16 === 15) globalThis.gc();
}
console.log(log.join("\n"));
