// Each change redraws the whole page, and this spares the parts that it does not touch.

/**
 * Calls `work` only if an argument is not the same as the last time, and else repeats its result.
 * @template {(...given: any[]) => unknown} Work
 * @param {Work} work
 */
export function memo(work) {
  /** @type {{given: unknown[], result: unknown} | undefined} */
  let last;
  /** @param {unknown[]} given */
  const repeat = (...given) => {
    if (!last || given.some((value, i) => value !== last?.given[i]))
      last = { given, result: work(...given) };
    return last.result;
  };
  return /** @type {Work} */ (repeat);
}
