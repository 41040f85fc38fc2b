// The same as phases.c. The main thread measures, and a worker holds the mutex and fills the FIFO.
const { execFileSync } = require("node:child_process");
const fs = require("node:fs");
const { Worker, isMainThread, workerData } = require("node:worker_threads");

const [GO, MUTEX, NEVER] = [0, 1, 2];
const shared = workerData?.shared ?? new Int32Array(new SharedArrayBuffer(12));
const rounds = workerData?.rounds ?? Number(process.argv[2]);
if (isMainThread) execFileSync("mkfifo", ["phases.fifo"]);
const fifo = fs.openSync("phases.fifo", "r+");

function phase_compute() {
  for (const end = performance.now() + 20; performance.now() < end; ) {
    for (let i = 0; i < 2000; i++) Atomics.load(shared, NEVER);
  }
}

function phase_sleep() {
  for (let i = 0; i < 40; i++) Atomics.wait(shared, NEVER, 0, 0.3);
  Atomics.wait(shared, NEVER, 0, 15);
}

function phase_lock() {
  Atomics.store(shared, MUTEX, 1);
  Atomics.store(shared, GO, 1);
  Atomics.notify(shared, GO);
  Atomics.wait(shared, MUTEX, 1);
}

function phase_pipe() {
  fs.readSync(fifo, Buffer.alloc(1));
}

function hold_mutex() {
  Atomics.wait(shared, NEVER, 0, 40);
  Atomics.store(shared, MUTEX, 0);
  Atomics.notify(shared, MUTEX);
}

function fill_pipe() {
  Atomics.wait(shared, NEVER, 0, 10);
  fs.writeSync(fifo, "x");
}

function measure() {
  const phases = [phase_compute, phase_sleep, phase_lock, phase_pipe];
  const times = [0n, 0n, 0n, 0n];
  const start = process.hrtime.bigint();
  for (let i = 0; i < 4 * rounds; i++) {
    phases[i % 4]();
    times[i % 4] += process.hrtime.bigint() - times.reduce((sum, time) => sum + time, start);
  }
  console.log([process.pid, start, ...times].join(" "));
  fs.unlinkSync("phases.fifo");
}

if (isMainThread) {
  new Worker(__filename, { workerData: { shared, rounds } }).on("online", measure);
} else {
  for (let i = 0; i < rounds; i++) {
    Atomics.wait(shared, GO, 0);
    Atomics.store(shared, GO, 0);
    hold_mutex();
    fill_pipe();
  }
}
