// The builder: which version is shown, what is selected, and the way back and forth between edits.
// Each edit starts from the version that the one before it made, so all that changes it is queued.

import { Canvas } from "./builder-canvas.js";
import { Texts, editor } from "./builder-code.js";
import { Inspector, chooseConnection, connections } from "./builder-inspector.js";
import { showPalette } from "./builder-palette.js";
import { Runs } from "./builder-runs.js";
import { call, piece, send, showProblem } from "./calls.js";
import { button, byId, make, quiet, refill, saveOnLeaving } from "./dom.js";

const { home, wfid, version: first } = byId("builder").dataset;
const editable = "editable" in byId("builder").dataset;
const refusal = byId("refusal").firstElementChild;
const api = (version, rest) => `/api${home}/versions/${version}/${rest}`;
const listen = (id, type, handler) => byId(id)?.addEventListener(type, handler);

let view; // The canvas of the version that is shown.
let selected = []; // Ids of modules.
let link = null; // Or the place of a connection.
let [past, future] = [[], []]; // Each step has the `version` to go to, and whether it `movesLatest`.
let [queue, waiting] = [Promise.resolve(), 0];

const nameOf = (id) => `${view.modules.find((module) => module.id === id)?.name} (${id})`;
const say = (text) => (byId("said").textContent = text);
const runs = new Runs(home, showStates);
const texts = !byId("canvas") && new Texts(byId("code"), editable, showTools);
const canvas = !texts && new Canvas(byId("canvas"), {
  select,
  selectLink: (place) => choose([], place),
  clear: () => choose([]),
  join: editable && join,
});
const inspector = new Inspector({ editable, act, connect, select, nameOf, show: byId("run") && ((output) => run({ output })) });

function inTurn(work) {
  byId("builder").ariaBusy = ++waiting > 0;
  queue = queue.then(work).catch(reportError).then(() => (byId("builder").ariaBusy = --waiting > 0));
}

/** The reply, or null if it is a refusal, which is then shown. */
function accepted(reply) {
  showProblem(refusal, reply.error);
  return reply.error ? null : reply;
}

// Versions

function show(next, keepingTexts) {
  view = next;
  say("");
  if (texts && !keepingTexts) texts.show(view);
  if (canvas) {
    canvas.draw(view, editable ? "Add a module from the palette." : "This version has no modules.");
    choose(selected.filter((id) => view.modules.some((module) => module.id === id)));
  }
  const [flows, flow] = [view.workflows ?? [], byId("flow").value];
  byId("flow").replaceChildren(...flows.map((name) => make("option", { selected: name === flow }, name)));
  byId("flow").hidden = flows.length < 2;
  history.replaceState(null, "", `?version=${view.name}`);
  for (const anchor of document.querySelectorAll("[data-follows]")) anchor.search = location.search;
  showTools();
  showStates();
  showTree(location.search);
}

function showTools() {
  const badge = (kind, text) => make("span", { className: `badge ${kind}` }, text);
  byId("version").textContent = `Version ${view.name.slice(0, 8)}`;
  refill(byId("badges"), view.tags.map((tag) => badge("tag", tag)), view.is_latest && badge("latest", "latest"));
  if (!editable) return;
  byId("undo").disabled = !(past.length || view.parent || texts.isChanged);
  byId("redo").disabled = !future.length;
  byId("latest").hidden = view.is_latest || !view.may_be_latest;
  if (texts) byId("save").disabled = !texts.isChanged;
}

function showStates() {
  runs.list(view);
  if (canvas) canvas.showStates(runs.states(view));
}

async function showTree(search) {
  const shown = view;
  const html = await piece(`${home}/builder/tree${search}`);
  if (shown !== view || !html) return;
  const hadFocus = byId("tree").contains(document.activeElement);
  byId("tree").innerHTML = html;
  const row = byId("tree").querySelector("[data-focus]");
  const box = byId("tree").querySelector(".scroll");
  if (row) box.scrollTop = row.offsetTop - (box.clientHeight - row.offsetHeight) / 2;
  if (hadFocus) row?.querySelector("a").focus();
}

async function edit(action, keepingTexts) {
  const next = accepted(await send(api(view.version, "edits"), action));
  if (!next) return false;
  const isNew = next.version !== view.version;
  if (isNew) [past, future] = [[...past, { version: view.version, movesLatest: view.is_latest && next.is_latest }], []];
  if (action.do === "add" || action.do === "connect") selected = [next.module];
  show(next, keepingTexts);
  if (action.do === "add") canvas.reveal(next.module);
  if (texts) say(isNew ? "Saved." : "Only comments or spacing changed, which makes no new version.");
  return true;
}

function act(action) {
  inTurn(() => edit(action));
}

/** Returns whether all that was typed is now in the version, apart from mere comments. */
async function save() {
  if (!texts?.isChanged) return true;
  const isSaved = await texts.save((action) => edit(action, true));
  showTools();
  return isSaved;
}

/** Undo or redo. Before this visit's first edit, the way back leads up the tree. */
function step(isBack) {
  inTurn(async () => {
    if (!(await save())) return;
    const [from, to] = isBack ? [past, future] : [future, past];
    const { version, movesLatest } = from.at(-1) ?? { version: isBack && view.parent };
    if (!version) return;
    const moving = movesLatest && view.is_latest;
    const next = accepted(await (moving ? send(api(version, "latest")) : call(api(version, "canvas"))));
    if (!next) return;
    from.pop();
    to.push({ version: view.version, movesLatest });
    show(next);
  });
}

async function open(version) {
  const next = (await save()) && accepted(await call(api(version, "canvas")));
  if (!next) return;
  [past, future] = [[], []];
  show(next);
}

function run(options = {}) {
  inTurn(async () => (await save()) && void runs.start(view, { workflow: byId("flow").value, ...options }));
}

// The selection

function select(id, adding) {
  const others = selected.filter((other) => other !== id);
  choose(adding ? [...others, ...(selected.includes(id) ? [] : [id])] : [id]);
}

function choose(modules, place = null) {
  [selected, link] = [modules, place];
  canvas.mark(selected, link);
  inspect();
}

function deleteSelected() {
  if (selected.length) return act({ do: "delete", modules: selected });
  if (link === null) return;
  const [, , module, port] = view.connections[link];
  const place = view.connections.slice(0, link).filter((item) => item[2] === module && item[3] === port).length;
  act({ do: "disconnect", module, port, place });
}

async function inspect() {
  const [box, mine] = [byId("inspector"), selected];
  const heading = (title) => make("div", { className: "row apart" }, make("h2", {}, title), editable && button("Delete", deleteSelected));
  const example = new URLSearchParams({ of: wfid, like: view.name, modules: selected });
  const finding = make("p", {}, make("a", { href: `${home}/query?${example}` }, `Find versions with ${selected.length > 1 ? "these" : "this"}`));
  const isAnother = box.dataset.module !== String(selected);
  box.dataset.module = selected;
  box.ariaBusy = false;
  if (isAnother) byId("code").hidden = true;
  if (link !== null) {
    const [source, output, target, port] = view.connections[link];
    return refill(box, heading("Connection"), quiet(`${nameOf(source)} ${output} → ${nameOf(target)} ${port}`));
  }
  if (!selected.length) return refill(box, make("h2", {}, "Module"), quiet("Select one to see its ports and parameters."));
  if (selected.length > 1) return refill(box, heading(`${selected.length} modules`), quiet(selected.map(nameOf).join(", ")), finding);
  if (isAnother) refill(box, heading(nameOf(mine[0])), quiet("Asking for its ports…"));
  box.ariaBusy = true;
  const module = await call(api(view.version, `modules/${mine[0]}`));
  if (mine !== selected) return;
  box.ariaBusy = false;
  if (module.error) return accepted(module);
  refill(box, heading(nameOf(module.id)), inspector.parts(module), finding);
  showCode(module);
}

function showCode({ id, code }) {
  byId("code").hidden = code === null;
  if (code === null) return;
  const [frame, field] = editor(code, `Code of ${nameOf(id)}`, !editable);
  saveOnLeaving(frame, [field], (typed) => act({ do: "set", module: id, port: "source", texts: typed }));
  const hint = "Its ports are variables. It is read as Python 2, so 1/2 is 0. Leaving the editor (Escape, Tab) saves it.";
  refill(byId("code"), make("h3", {}, `Code of ${nameOf(id)}`), frame, editable && quiet(hint));
}

async function connect(module, options, isSure) {
  const chosen = isSure ? options[0] : await chooseConnection(`Connect to ${nameOf(module.id)}`, options, nameOf);
  if (chosen) act({ do: "connect", module: module.id, source: chosen.source, output: chosen.output, port: chosen.port });
}

function join(source, target) {
  inTurn(async () => {
    const module = accepted(await call(api(view.version, `modules/${target}`)));
    if (!module) return;
    const options = connections(module, module.inputs).filter((item) => item.source === source);
    if (options.length) return void connect(module, options, options.length === 1 && !options[0].replaces);
    const message = `No output of ${nameOf(source)} can feed ${nameOf(target)}.`;
    showProblem(refusal, { message, remedy: "Their types differ, they are connected already, or they would form a cycle." });
  });
}

// Controls

listen("run", "click", () => run());
listen("save", "click", () => inTurn(save));
listen("undo", "click", () => step(true));
listen("redo", "click", () => step(false));
listen("refusal", "click", () => getSelection().isCollapsed && showProblem(refusal, null));
listen("latest", "click", () => inTurn(async () => {
  const next = (await save()) && accepted(await send(api(view.version, "latest")));
  if (next) show(next, true);
}));
listen("tagging", "submit", (event) => {
  event.preventDefault();
  const name = new FormData(event.target).get("name");
  inTurn(async () => {
    if (!(await save()) || !accepted(await send(`/api${home}/tags`, { name, version: view.version }))) return;
    event.target.reset();
    show(accepted(await call(api(view.version, "canvas"))) ?? view, true);
  });
});
listen("tree", "click", (event) => {
  const anchor = event.target.closest("a");
  if (!anchor || event.ctrlKey || event.metaKey) return;
  event.preventDefault();
  if (anchor.matches(".version")) inTurn(() => open(new URLSearchParams(anchor.search).get("version")));
  else showTree(anchor.search);
});

addEventListener("keydown", (event) => {
  if (byId("connecting").open) return;
  const isTyping = event.target.matches("input, textarea, select");
  const key = `${event.ctrlKey || event.metaKey ? "Ctrl+" : ""}${event.key?.toLowerCase()}`;
  if (key === "escape") return showProblem(refusal, null);
  if (key === "Ctrl+enter" && byId("run")) run();
  else if (!editable) return;
  else if (key === "Ctrl+s" && texts) inTurn(save);
  else if (isTyping) return;
  else if (key === "Ctrl+z" || key === "Ctrl+y") step(key === "Ctrl+z" && !event.shiftKey);
  else if ((key === "delete" || key === "backspace") && canvas && !event.target.closest("#inspector")) deleteSelected();
  else return;
  event.preventDefault();
});
addEventListener("beforeunload", (event) => {
  const { value, dataset } = document.activeElement;
  if (texts?.isChanged || (dataset.saved ?? value) !== value) event.preventDefault();
});

inTurn(() => open(first));
if (byId("palette")) {
  const add = (item) => act({ do: "add", package: item.package, name: item.name });
  call(api(first, "palette")).then((palette) => showPalette(byId("palette"), palette, add));
}
