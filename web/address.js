// All that the user has chosen. It is kept in the address, so that Reload, Back and a copy work.

/** Nothing chosen. Functions are named by their keys, and `hide` has one on each line. */
const BLANK = {
  event: "",
  frames: "",
  side: "",
  process: "",
  thread: "",
  from: "",
  to: "",
  focus: "",
  hide: "",
  search: "",
  inverted: "",
  zoom: "",
  sort: "",
  function: "",
  type: "",
};

/**
 * @typedef {typeof BLANK} State
 * @typedef {(changes: Partial<State>) => void} Update
 */

/** What narrows the samples, or what is seen of them. */
export const NO_FILTERS = {
  process: "",
  thread: "",
  from: "",
  to: "",
  focus: "",
  hide: "",
  search: "",
  zoom: "",
};

/** Typing and the arrow keys change these, so a run of changes to one is a single step for Back. */
const TYPED = ["search", "function", "type"];
/** Browsers refuse to change the address as often as a held key repeats. */
const REWRITE_DELAY_MS = 100;

function readAddress() {
  const given = new URLSearchParams(location.hash.slice(1));
  const entries = Object.keys(BLANK).map((name) => [name, given.get(name) ?? ""]);
  return /** @type {State} */ (Object.fromEntries(entries));
}

/** @param {State} state */
const addressOf = (state) =>
  `#${new URLSearchParams(Object.entries(state).filter(([, value]) => value))}`;

export class Address {
  state = readAddress();
  lastChanged = "";
  timer = 0;

  /** @param {() => void} onChange */
  constructor(onChange) {
    this.onChange = onChange;
    addEventListener("hashchange", () => {
      clearTimeout(this.timer);
      this.timer = 0;
      this.lastChanged = "";
      this.state = readAddress();
      onChange();
    });
  }

  /** @type {Update} */
  update = (changes) => {
    const state = { ...this.state, ...changes };
    if (addressOf(state) === addressOf(this.state)) return;
    const [changed] = Object.keys(changes);
    if (changed === this.lastChanged && TYPED.includes(changed)) {
      this.timer ||= setTimeout(() => this.rewrite(), REWRITE_DELAY_MS);
    } else {
      if (this.timer) this.rewrite();
      history.pushState(null, "", addressOf(state));
    }
    this.lastChanged = changed;
    this.state = state;
    this.onChange();
  };

  rewrite() {
    clearTimeout(this.timer);
    this.timer = 0;
    history.replaceState(null, "", addressOf(this.state));
  }
}
