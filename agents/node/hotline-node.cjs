// `hotline record` has every Node.js process and worker run this first, to load the addon beside
// it. It must never fail, on any version, and it leaves no trace for the program to find.
"use strict";

// V8 writes its own dump, or could not work with the flag that the addon sets.
const CONFLICTS = /(^|\s)--(perf[-_]prof|jitless|lite[-_]mode|build-snapshot)(=|\s|$)/;

/** @returns {boolean} */
function isWanted() {
  const versions = process.versions;
  const flags = process.execArgv.concat(process.env.NODE_OPTIONS || "").join(" ");
  return !versions.electron && !versions.bun && !versions.deno && !CONFLICTS.test(flags);
}

try {
  delete require.cache[__filename];
  if (isWanted()) process.dlopen({ exports: {} }, __dirname + "/libhotline-node.so");
} catch {
  // Addons are forbidden, or this Node.js is for another C library. The report will say what to do.
}
