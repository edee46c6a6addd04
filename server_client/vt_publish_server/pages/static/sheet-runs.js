// Getting the cells' results. The server checks each one again whenever it is asked.

import { pause, send } from "./calls.js";

const AT_ONCE = 3; // Requests.
const STEPS = 8; // Many cells go in this many requests, so they appear as they are done.
const MOST_IN_A_REQUEST = 200;
const BUSY_MS = 5000;

const sorted = (fields) => Object.entries(fields).sort(([a], [b]) => (a < b ? -1 : 1));
const keyOf = (asked) => JSON.stringify([asked.wfid, asked.version, sorted(asked.options), sorted(asked.params)]);
const hasFailed = ({ view }) => view?.error && !view.isUnanswered;

export class Runs {
  isStopped = false;
  waitsFor = ""; // Why the server takes no more for now.
  #known = new Map(); // By key: {asked, view, time, isDue, isRunning}.
  #wanted = [];
  #demands = new Set();
  #requests = new Set();

  constructor(changed) {
    this.changed = changed;
  }

  /** `view` is the last answer, which holds only if `isFresh`. */
  of(asked) {
    const { view, time, isDue, isRunning } = this.#entry(asked);
    return { view, time, isRunning, isFresh: !isDue && !isRunning };
  }

  /** These are what the page shows now, the most urgent first. */
  want(asks) {
    this.#wanted = asks.map((asked) => this.#entry(asked));
    this.#pump();
  }

  /** Check everything again. Unless `thoroughly`, not what failed in a fixed version. */
  doubt(thoroughly) {
    for (const entry of this.#known.values()) {
      entry.isDue ||= thoroughly || !hasFailed(entry) || !entry.asked.version;
    }
    if (thoroughly) this.isStopped = false;
    this.changed();
  }

  /** Their views, checked just now; or nothing, if the visitor stops the runs first. */
  freshly(asks) {
    return new Promise((resolve) => {
      const entries = asks.map((asked) => this.#entry(asked));
      for (const entry of entries) entry.isDue ||= !hasFailed(entry);
      this.#demands.add({ entries, resolve });
      this.isStopped = false;
      this.#settle();
    });
  }

  stop() {
    this.isStopped = true;
    for (const request of this.#requests) request.abort();
    for (const demand of this.#demands) demand.resolve(null);
    this.#demands.clear();
    this.changed();
  }

  get isBusy() {
    return this.#requests.size > 0;
  }

  #entry(asked) {
    const key = keyOf(asked);
    if (!this.#known.has(key)) this.#known.set(key, { asked: structuredClone(asked), isDue: true });
    return this.#known.get(key);
  }

  #pump() {
    const all = [...new Set([...this.#wanted, ...[...this.#demands].flatMap((item) => item.entries)])];
    const size = Math.min(Math.ceil(all.length / STEPS), MOST_IN_A_REQUEST);
    while (!this.isStopped && this.#requests.size < AT_ONCE) {
      const due = all.filter((entry) => entry.isDue && !entry.isRunning);
      if (!due.length) return;
      this.#ask(due.filter((entry) => entry.asked.wfid === due[0].asked.wfid).slice(0, size));
    }
  }

  async #ask(entries) {
    const request = new AbortController();
    this.#requests.add(request);
    for (const entry of entries) Object.assign(entry, { isDue: false, isRunning: true });
    const body = { cells: entries.map((entry) => entry.asked) };
    const { cells, error } = await send("/api/cells", body, { signal: request.signal });
    const mustWait = error?.code === "busy";
    this.waitsFor = mustWait ? error.message : "";
    if (mustWait) {
      this.changed();
      await pause(BUSY_MS);
    }
    entries.forEach((entry, place) => {
      entry.isRunning = false;
      if (mustWait || request.signal.aborted) entry.isDue = true;
      else Object.assign(entry, { view: cells?.[place] ?? { error, isUnanswered: true }, time: Date.now() });
    });
    this.#requests.delete(request);
    this.#settle();
  }

  #settle() {
    for (const demand of this.#demands) {
      if (demand.entries.every((entry) => !entry.isDue && !entry.isRunning)) {
        this.#demands.delete(demand);
        demand.resolve(demand.entries.map((entry) => entry.view));
      }
    }
    this.changed();
  }
}
