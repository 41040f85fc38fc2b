const { mix } = require("./mix.js");

function hot(count) {
  let x = 1;
  for (let i = 0; i < count; i++) x = mix(x, i);
  return x;
}

const start = process.cpuUsage();
while (process.cpuUsage(start).user < 500000) hot(200000);
