// Runs a differently named function in the main thread, a worker and a child process.
const { fork } = require("child_process");
const { Worker, isMainThread } = require("worker_threads");

function spin(name) {
  const work = new Function(
    `return function ${name}() { let x = 1; for (let i = 0; i < 2e7; i++) x = (x * 31 + i) % 1000003; return x; }`,
  )();
  console.log(name, work());
}

if (!isMainThread) {
  spin("in_worker");
} else if (process.send) {
  spin("in_child");
} else {
  spin("in_main");
  new Worker(__filename, { execArgv: process.execArgv, env: { ...process.env } }).on("exit", () =>
    fork(__filename).on("exit", () => {
      console.log(process.execArgv, Object.keys(require.cache).length);
      process.exitCode = 7;
    }),
  );
}
