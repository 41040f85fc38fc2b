// Which functions match a search. A pattern can take for ever, so it runs in a worker.
/** @import {Profile} from "./data.js" */

/**
 * @typedef {object} Outcome
 * @property {boolean[] | null} matches By function; null without a usable search.
 * @property {string} [problem]
 * @property {boolean} [pending] These are still the matches of the search before.
 */

const PATTERN_TIMEOUT_MS = 3000;

/** The worker's whole script. It says when it starts, and then what matches. */
function serveMatches() {
  onmessage = (/** @type {MessageEvent<{pattern: RegExp, names: string[]}>} */ { data }) => {
    postMessage(null);
    postMessage(data.names.map((name, id) => id > 0 && data.pattern.test(name)));
  };
}

/** A RegExp for /pattern/flags, and else null. It throws if that is broken. @param {string} query */
function parsePattern(query) {
  const [, source, flags] = query.match(/^\/(.+)\/([gimsuy]*)$/) ?? [];
  // With g or y, a test would start where the one before it ended.
  return source ? new RegExp(source, flags.replace(/[gy]/g, "")) : null;
}

export class Matcher {
  script = URL.createObjectURL(new Blob([`(${serveMatches})()`], { type: "text/javascript" }));
  /** @type {Worker | undefined} */
  worker;
  /** @type {Profile | undefined} */
  profile;
  query = "";
  /** @type {Outcome} */
  outcome = { matches: null };
  timer = 0;

  /** @param {() => void} onDone Called when a pending search ends. */
  constructor(onDone) {
    this.onDone = onDone;
  }

  /** @param {Profile} profile @param {string} query */
  find(profile, query) {
    if (profile === this.profile && query === this.query) return this.outcome;
    const earlier = profile === this.profile ? this.outcome.matches : null;
    this.stop();
    this.profile = profile;
    this.query = query;
    return (this.outcome = this.start(profile, query.trim(), earlier));
  }

  /** @param {Profile} profile @param {string} query @param {boolean[] | null} earlier @returns {Outcome} */
  start({ functions }, query, earlier) {
    if (!query) return { matches: null };
    let pattern;
    try {
      pattern = parsePattern(query);
    } catch (error) {
      return { matches: null, problem: `Broken pattern: ${String(error).split(": ").pop()}` };
    }
    const names = functions.map(([name]) => name);
    if (!pattern) {
      const text = query.toLowerCase();
      return { matches: names.map((name, id) => id > 0 && name.toLowerCase().includes(text)) };
    }
    const giveUp = (/** @type {string} */ problem) => this.finish({ matches: null, problem });
    this.worker = new Worker(this.script);
    this.worker.onerror = () => giveUp("This pattern could not be run.");
    this.worker.onmessage = ({ data }) => {
      if (data) this.finish({ matches: data });
      else
        this.timer = setTimeout(() => giveUp("This pattern takes too long."), PATTERN_TIMEOUT_MS);
    };
    this.worker.postMessage({ pattern, names });
    return { matches: earlier, pending: true };
  }

  /** @param {Outcome} outcome */
  finish(outcome) {
    this.stop();
    this.outcome = outcome;
    this.onDone();
  }

  stop() {
    clearTimeout(this.timer);
    if (this.worker) this.worker.onmessage = null;
    this.worker?.terminate();
  }
}
