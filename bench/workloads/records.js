// A small workload for bench/merge.py: it computes, allocates, and converts JSON without end.

/** @param {number} n @returns {number} */
function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function sortRecords() {
  const records = Array.from({ length: 2000 }, (_, id) => ({ id, name: `record ${id}` }));
  /** @type {typeof records} */
  const copies = JSON.parse(JSON.stringify(records));
  return copies.sort((a, b) => (a.name < b.name ? -1 : 1));
}

for (;;) {
  fibonacci(22);
  sortRecords();
}
