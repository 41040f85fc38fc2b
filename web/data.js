// Unpacks what src/view/page wrote: base64 of gzip of JSON, a zero byte and ULEB128 numbers.

/**
 * @typedef {{recording: number, pid: number, tid: number, name: string, process: string}} Thread
 * @typedef {[number: number, self: number, total: number, text: string]} SourceLine
 * @typedef {{path: string, found: boolean, changed: boolean, lines: SourceLine[]}} SourceFile
 * @typedef {{name: string, size: number, reads: number, writes: number}} Accessed
 * @typedef {Accessed & {depth: number, offset: number, type: string}} Member
 * @typedef {Accessed & {leftOut: number, members: Member[]}} DataType
 *
 * @typedef {object} Description
 * @property {string} event
 * @property {number} samples
 * @property {number} lost
 * @property {number} cut
 * @property {number} unread
 * @property {number} unnamed
 * @property {string} framesNote Which frames are shown; empty for all frames of a native program.
 * @property {boolean} inNanoseconds The unit of amounts.
 * @property {[name: string, image: string, kind: string][]} functions
 * @property {Thread[]} threads
 * @property {boolean} timed
 * @property {number} slices
 * @property {number} sliceNs
 * @property {Record<number, {leftOut: number, files: SourceFile[]}>} sources By function.
 * @property {boolean} sourcesLeftOut
 * @property {{total: number, leftOut: number, note: string, list: DataType[]}} [types]
 * @property {string[]} warnings
 * @property {string[]} omissions
 *
 * @typedef {Awaited<ReturnType<typeof loadProfile>>} Profile
 */

/** Those before it are "all", "[cut]" and "[left out]". */
export const FIRST_FUNCTION = 3;
const NODE_RANGE = 2 ** 20;
const SLICE_RANGE = 2 ** 9;

/** @param {string} base64 */
async function inflate(base64) {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let i = 0; i < text.length; i++) packed[i] = text.charCodeAt(i);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

/** Gives a function that reads the next so many numbers. @param {Uint8Array} bytes */
function numberReader(bytes) {
  let at = 0;
  return (/** @type {number} */ count) => {
    const numbers = new Float64Array(count);
    for (let i = 0; i < count; i++) {
      let scale = 1;
      do {
        numbers[i] += (bytes[at] & 127) * scale;
        scale *= 128;
      } while (bytes[at++] & 128);
    }
    return numbers;
  };
}

/**
 * Node 0 is the root, and a parent precedes its children; as a child or sibling, 0 means none.
 * A label is twice the function, plus 1 if it is inlined.
 * @param {(count: number) => Float64Array} read
 */
function readTree(read) {
  const [size] = read(1);
  const parent = new Int32Array(read(size));
  const label = new Int32Array(read(size));
  const firstChild = new Int32Array(size);
  const nextSibling = new Int32Array(size);
  for (let node = size - 1; node > 0; node--) {
    parent[node] = node - parent[node];
    nextSibling[node] = firstChild[parent[node]];
    firstChild[parent[node]] = node;
  }
  return { size, parent, label, firstChild, nextSibling };
}

/**
 * A cell sums the samples of one thread, slice of time and node.
 * @param {(count: number) => Float64Array} read
 */
function readCells(read) {
  const [size] = read(1);
  const steps = read(size);
  const thread = new Int32Array(size);
  const slice = new Int32Array(size);
  const node = new Int32Array(size);
  for (let i = 0, key = 0; i < size; i++) {
    key += steps[i];
    const upper = Math.floor(key / NODE_RANGE);
    node[i] = key - upper * NODE_RANGE;
    thread[i] = upper / SLICE_RANGE;
    slice[i] = upper - thread[i] * SLICE_RANGE;
  }
  return { size, thread, slice, node, samples: read(size), amount: read(size) };
}

/** @param {string} base64 */
export async function loadProfile(base64) {
  const bytes = await inflate(base64);
  const end = bytes.indexOf(0);
  /** @type {Description} */
  const description = JSON.parse(new TextDecoder().decode(bytes.subarray(0, end)));
  const read = numberReader(bytes.subarray(end + 1));
  const tree = readTree(read);
  const cells = readCells(read);
  return { ...description, tree, cells, amount: cells.amount.reduce((a, b) => a + b, 0) };
}

/** The name of a label's colour. @param {Profile} profile @param {number} label */
export const kindOf = (profile, label) =>
  label & 1 ? "inlined" : profile.functions[label >> 1][2];
