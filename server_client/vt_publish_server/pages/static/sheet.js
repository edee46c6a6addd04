// The spreadsheet's page: what is selected and shown, and what its buttons do.

import { showProblem } from "./calls.js";
import { byId, make } from "./dom.js";
import { Book, newId } from "./sheet-book.js";
import { takeOver } from "./sheet-calls.js";
import * as dialogs from "./sheet-dialogs.js";
import { print, sweepFile } from "./sheet-files.js";
import { Grid, shownBy } from "./sheet-grid.js";
import { ZOOM_STEP, listen } from "./sheet-input.js";
import * as places from "./sheet-places.js";
import { Runs } from "./sheet-runs.js";
import { Viewer, isCamera, turned } from "./sheet-views.js";

const LAST_SHEET = "vt-publish spreadsheet sheet";
const fail = (error) => showProblem(byId("trouble").firstElementChild, error);
const newCell = (asked, name) => ({ id: newId(), asked, name, rows: 1, columns: 1 });

const page = {
  book: new Book(byId("grid").dataset.browser, { changed: draw, failed: fail }),
  runs: new Runs(draw),
  grid: new Grid(byId("grid")),
  viewer: new Viewer(byId("grid"), turn),
  selected: new Set(),
  sheetId: location.hash.slice(1) || sessionStorage.getItem(LAST_SHEET),

  get sheet() {
    return places.sheetWith(this.book.data, this.sheetId) ?? this.book.data.sheets[0];
  },
  get chosen() {
    return places.inOrder(this.sheet.cells.filter((cell) => this.selected.has(cell.id)));
  },
  /** A cell's id, and if it is selected, those of the others that are. */
  along(id) {
    return [...new Set([id, ...(this.selected.has(id) ? this.chosen.map((cell) => cell.id) : [])])];
  },
  select(id, adds) {
    if (!adds) this.selected.clear();
    if (!this.selected.delete(id)) this.selected.add(id);
    draw();
  },
  focus(id) {
    this.grid.elementOf(id)?.focus();
  },
  show(id) {
    this.sheetId = id;
    history.replaceState(null, "", `#${id}`);
    sessionStorage.setItem(LAST_SHEET, id);
    draw();
    byId("tabs").querySelector("[aria-current]").scrollIntoView({ block: "nearest", inline: "nearest" });
  },
  add({ asked, name }, place = {}) {
    const [cell, id] = [{ ...newCell(asked, name), isNew: true }, this.sheet.id];
    this.runs.isStopped = false;
    this.book.change((book) => places.put(places.sheetWith(book, id) ?? book.sheets[0], cell, place));
    this.grid.elementOf(cell.id)?.scrollIntoView({ block: "nearest" });
  },
  /** Have cells ask for something else. */
  reask(cells, askedBy) {
    const asks = new Map(cells.map((cell) => [cell.id, askedBy(cell)]));
    this.runs.isStopped = false;
    this.book.change((book) => {
      for (const cell of book.sheets.flatMap((sheet) => sheet.cells)) cell.asked = asks.get(cell.id) ?? cell.asked;
    });
  },
  newSheet() {
    const id = newId();
    this.book.change((book) => book.sheets.push({ id, name: places.freeName(book), cells: [] }));
    return id;
  },
  notify(text, isCaution = false) {
    Object.assign(byId("notice"), { textContent: text, hidden: !text });
    byId("notice").classList.toggle("caution", isCaution);
  },
  say(text) {
    byId("said").textContent = text;
  },
};

const zoom = (factor) => {
  const cells = page.chosen.length ? page.chosen : page.sheet.cells;
  page.viewer.zoom(cells.map((cell) => page.grid.elementOf(cell.id)), factor);
};

const actions = {
  add: (_, place) => dialogs.add(page, place),
  change: () => dialogs.change(page),
  analogy: () => dialogs.analogy(page),
  save: () => dialogs.save(page),
  move: () => dialogs.moveTo(page),
  rename: () => dialogs.rename(page),
  undo: () => page.book.undo(),
  stop: () => page.runs.stop(),
  refresh: () => page.runs.doubt(true),
  print: () => print(page.runs, page.book),
  sweepFile: (button) => sweepFile(page.runs, page.sheet.sweep, button.value),
  zoomIn: () => zoom(ZOOM_STEP),
  zoomOut: () => zoom(1 / ZOOM_STEP),
  fit: () => zoom(0),
  newSheet: () => page.show(page.newSheet()),
  deleteSheet() {
    const [{ id, name }, blank] = [page.sheet, newId()];
    page.book.change((book) => {
      book.sheets = book.sheets.filter((sheet) => sheet.id !== id);
      if (!book.sheets.length) book.sheets.push({ id: blank, name: places.freeName(book), cells: [] });
    });
    page.notify(`"${name}" is deleted. Undo brings it back.`);
  },
  copy() {
    const [copies, id] = [page.chosen.map((cell) => ({ ...cell, id: newId() })), page.sheet.id];
    page.selected = new Set(copies.map((cell) => cell.id));
    page.book.change((book) => copies.forEach((cell) => places.put(places.sheetWith(book, id) ?? book.sheets[0], cell)));
  },
  remove() {
    const ids = page.chosen.map((cell) => cell.id);
    page.book.change((book) => places.remove(book, ids));
    page.focus(places.inOrder(page.sheet.cells)[0]?.id);
    page.say(`${ids.length} removed`);
  },
  turnBack() {
    const unturned = (params) => Object.fromEntries(Object.entries(params).filter(([name]) => !isCamera(name)));
    page.reask(page.chosen, ({ asked }) => ({ ...asked, params: unturned(asked.params) }));
  },
};

/** The selected views turn together. */
function turn(element, right, down) {
  const cameraOf = (cell) => {
    const { view } = page.grid.elementOf(cell.id);
    const outputs = view && shownBy(cell, view).outputs;
    return outputs?.length === 1 && outputs[0].camera;
  };
  const cells = page.along(element.dataset.id).map((id) => places.cellWith(page.book.data, id));
  page.reask(cells.filter(cameraOf), (cell) => {
    const { params } = cell.asked;
    return { ...cell.asked, params: { ...params, ...turned(cameraOf(cell), params, right, down) } };
  });
}

function addSweep({ sweep, sheets, name }) {
  const id = newId();
  const made = sheets.map(({ title, cells }) => ({
    id: newId(),
    name: title || `Sweep of ${name}`,
    sweep: { ...sweep, id },
    cells: cells.map(({ asked, row, column }) => ({ ...newCell(asked, name), row, column })),
  }));
  page.book.change((book) => {
    for (const sheet of made) book.sheets.push({ ...structuredClone(sheet), name: places.freeName(book, sheet.name) });
  });
  page.show(made[0].id);
}

function draw() {
  const { sheet, runs, book } = page;
  const arrived = sheet.cells.find((cell) => cell.isNew && runs.of(cell.asked).view?.outputs);
  if (arrived) {
    const { outputs } = runs.of(arrived.asked).view;
    book.change((data) => places.spread(data, arrived.id, outputs), { undoable: false });
    return page.show(places.homeOf(book.data, arrived.id).id);
  }
  // A sweep goes on through all its sheets.
  const fellows = book.data.sheets.filter((other) => other !== sheet && sheet.sweep && other.sweep?.id === sheet.sweep.id);
  const cells = [sheet, ...fellows].flatMap((item) => places.inOrder(item.cells));
  runs.want(cells.map((cell) => cell.asked));
  page.grid.draw(sheet, runs, page.selected);
  byId("grid").dataset.saved = book.isSaved;
  drawTabs(book.data.sheets, sheet);
  drawProgress(cells);
  drawTools();
}

function drawTabs(sheets, current) {
  const [tabs, mark] = [byId("tabs"), JSON.stringify(sheets.map((sheet) => [sheet.id, sheet.name]))];
  if (tabs.mark !== mark) {
    const link = ({ id, name }) => make("a", { href: `#${id}`, textContent: name });
    tabs.mark = mark;
    tabs.replaceChildren(...sheets.map(link));
  }
  sheets.forEach((sheet, place) => {
    tabs.children[place].dataset.sheet = sheet.id;
    tabs.children[place].ariaCurrent = sheet === current ? "true" : null;
  });
}

function drawProgress(cells) {
  const { runs, sheet } = page;
  const done = cells.map((cell) => ({ cell, ...runs.of(cell.asked) })).filter((run) => run.isFresh);
  const failures = done.filter(({ cell, view }) => shownBy(cell, view).error).length;
  const time = done.length && done.length === cells.length && new Date(Math.min(...done.map((run) => run.time)));
  byId("checked").textContent = time ? `checked at ${time.toLocaleTimeString([], { timeStyle: "short" })}` : "";
  const failed = failures ? `, ${failures} failed` : "";
  let status = `${done.length} of ${cells.length} done${failed}`;
  if (done.length === cells.length) status = cells.length ? `Up to date${failed}` : "No results on this sheet yet";
  else if (runs.isStopped) status = `Stopped: ${status}. Refresh goes on.`;
  else if (runs.waitsFor) status += `. Waiting, as ${runs.waitsFor}.`;
  if (byId("status").textContent !== status) byId("status").textContent = status;
  byId("sweep").hidden = !sheet.sweep;
  Object.assign(byId("sweep").querySelector("progress"), { max: cells.length || 1, value: done.length });
  byId("sweep").querySelector("[data-count]").textContent = `${done.length} of ${cells.length} points${failed}`;
}

function drawTools() {
  const { chosen, sheet, book, runs } = page;
  const enabled = {
    ...Object.fromEntries(["change", "analogy", "copy", "move", "remove"].map((name) => [name, chosen.length])),
    save: chosen.length === 1,
    undo: book.canUndo,
    print: book.data.sheets.some((item) => item.cells.length),
  };
  const shown = {
    stop: runs.isBusy && !runs.isStopped,
    turnBack: chosen.some((cell) => Object.keys(cell.asked.params).some(isCamera)),
  };
  for (const button of document.querySelectorAll("[data-do]")) {
    button.disabled = !(enabled[button.dataset.do] ?? true);
    button.hidden = !(shown[button.dataset.do] ?? true);
  }
  byId("all").checked = chosen.length > 0 && chosen.length === sheet.cells.length;
  byId("all").indeterminate = chosen.length > 0 && !byId("all").checked;
  byId("turning").parentElement.hidden = !byId("grid").querySelector(".turnable");
}

for (const button of document.querySelectorAll("[data-do]")) {
  button.addEventListener("click", async () => {
    if (button.ariaBusy === "true") return;
    fail(null);
    page.notify("");
    button.ariaBusy = true;
    const error = await actions[button.dataset.do](button);
    button.ariaBusy = false;
    if (error) fail(error);
  });
}
byId("all").addEventListener("change", ({ target }) => {
  page.selected = new Set(target.checked ? page.sheet.cells.map((cell) => cell.id) : []);
  draw();
});
addEventListener("hashchange", () => page.show(location.hash.slice(1)));
addEventListener("beforeunload", (event) => page.book.isSaved || event.preventDefault());

/** The visitor may have been editing code or data, or the sheets in another window. */
function comeBack() {
  page.runs.doubt(false);
  page.book.load();
}
addEventListener("focus", comeBack);
addEventListener("pageshow", (event) => event.persisted && comeBack());
listen(page, actions);

await page.book.load();
const arrival = takeOver();
if (arrival?.sweep) addSweep(arrival);
else if (arrival) page.add(arrival);
draw();
