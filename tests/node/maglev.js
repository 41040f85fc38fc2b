// Maglev inlines inner into middle, and that into outer. The leaves are too long for that.
function build(name) {
  const padding = "if (x === -1) x = JSON.parse(String(x)).a.b.c(x, x + 1, x + 2);".repeat(40);
  return new Function(`return function ${name}(x) { ${padding}
    for (let i = 0; i < 500; i++) x = (x * 31 + i) % 1000003; return x; }`)();
}

const [first, second, third] = ["first", "second", "third"].map(build);

function inner(x) {
  return third(x) + 1; // calls third
}

function middle(x) {
  const y = second(x); // calls second
  return inner(y) + 1; // calls inner
}

function outer(x) {
  const y = first(x); // calls first
  return middle(y) + 1; // calls middle
}

function run() {
  for (let i = 0; i < 100; i++) outer(i);
}

const start = process.cpuUsage();
while (process.cpuUsage(start).user < 300000) run();
