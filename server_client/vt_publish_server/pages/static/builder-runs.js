// Running a version from the builder: each module's state as it changes, and then the result.

import { call, pause, piece, showProgress } from "./calls.js";
import { byId, make } from "./dom.js";

const POLL_MS = 150;
const STATUS = { queued: "Waiting for its turn…", running: "Running…", cancelled: "The run was cancelled." };
// A group shows the first of these that one of its modules has.
const STATES = ["failed", "running", "waiting", "skipped", "done", "cached"];

/** `changed` is called when the states have. */
export class Runs {
  constructor(home, changed) {
    Object.assign(this, { home, changed, job: null, view: null });
    this.panel = document.querySelector("#result [data-progress]");
  }

  /** A later run takes over the panel, and the earlier one goes on unseen. */
  async start(view, options) {
    const turn = (this.turn = Symbol());
    const body = new URLSearchParams({ version: view.version, ...options });
    Object.assign(this, { view, job: null });
    byId("outputs").replaceChildren();
    showProgress(this.panel, { active: true, status: "Starting…" });
    let job = await call(`${this.home}/builder/runs`, { method: "POST", body });
    while (turn === this.turn && this.show(job)) {
      await pause(POLL_MS);
      job = await call(`/api/jobs/${job.id}`);
    }
    const html = job.id ? await piece(`${this.home}/builder/results?job=${job.id}`) : "";
    if (turn === this.turn) byId("outputs").innerHTML = html;
  }

  /** Returns whether the job is still going on. */
  show(job) {
    const active = job.state === "queued" || job.state === "running";
    const error = job.state === "cancelled" ? null : job.error;
    this.job = job;
    showProgress(this.panel, { active, status: STATUS[job.state], error, cancel: job.id && `/jobs/${job.id}/cancel` });
    this.changed();
    return active;
  }

  /** By module id. A job that had nothing to run reports no module, and nor does a faulty wiring. */
  states(view) {
    const states = new Map();
    if (!this.job || view.version !== this.view.version) return states;
    const { modules = {}, state: end, error } = this.job;
    for (const [path, { state }] of Object.entries(modules)) {
      const id = parseInt(path);
      if (!states.has(id) || STATES.indexOf(state) < STATES.indexOf(states.get(id))) states.set(id, state);
    }
    if (states.size) return states;
    const usual = error ? null : end === "done" ? "cached" : "waiting";
    for (const { id } of view.modules ?? []) {
      const state = usual ?? (error.message.includes(`(module ${id})`) && "failed");
      if (state) states.set(id, state);
    }
    return states;
  }

  /** Code has no drawing, so its modules are listed. So is each failure beyond the first. */
  list(view) {
    const isOwn = !this.view || view.version === this.view.version;
    const modules = Object.values((isOwn && this.job?.modules) || {});
    const items = modules
      .filter(({ error }) => !view.modules || (error && error !== this.job.error?.message))
      .map(({ name, state, error }) => make("li", { className: "badge", "data-state": state }, (view.modules && error) || `${name}: ${state}`));
    byId("states").replaceChildren(...items);
    byId("states").hidden = !items.length;
    byId("outputs").classList.toggle("outdated", !isOwn);
    document.querySelector("#result h2").textContent = isOwn ? "Result" : `Result of version ${this.view.name.slice(0, 8)}, not of this one`;
  }
}
