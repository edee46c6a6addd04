// The dialogs. Each takes `page`, which has the book, the runs and the selection.

import { call, fetchFile, send, showProblem } from "./calls.js";
import { byId } from "./dom.js";
import { changedIn, typedIn } from "./sheet-calls.js";
import { addressOf, cellWith, freeName, move, parseAddress, sheetWith } from "./sheet-places.js";

const MOST_ASKED = 200;

/** `submit(fields, form)` may return an error, which keeps the dialog open. */
function open(id, submit) {
  const dialog = byId(id);
  const [form, problem] = [dialog.querySelector("form"), dialog.querySelector(".problem")];
  const fail = (error) => showProblem(problem, error);
  let isBusy = false;
  form.reset();
  fail(null);
  dialog.querySelector("[data-close]").onclick = () => dialog.close();
  form.onsubmit = async (event) => {
    event.preventDefault();
    if (isBusy) return;
    form.ariaBusy = isBusy = true;
    const error = await submit(form.elements, form);
    form.ariaBusy = isBusy = false;
    if (error) fail(error);
    else dialog.close();
  };
  dialog.showModal();
  return { form, fields: form.elements, fail };
}

async function offerTags(asked) {
  const { tags = [], workflows = [] } = await send("/api/cells/offer", { wfid: asked.wfid, version: asked.version });
  byId("tags").replaceChildren(...tags.map((tag) => new Option(tag)));
  return workflows;
}

/** Returns a function that shows the controls for some cells, and gives {names} or {error}. */
function fieldsIn(form, fail) {
  const box = form.querySelector("[data-fields]");
  let turn = 0;
  box.replaceChildren();
  return async (cells) => {
    const [mine, body] = [++turn, new URLSearchParams({ cells: JSON.stringify(cells) })];
    const headers = { Accept: "application/json" };
    const { blob, error } = await fetchFile("/spreadsheet/fields", { method: "POST", headers, body });
    const html = (await blob?.text()) ?? "";
    if (mine !== turn) return {};
    box.innerHTML = html;
    fail(error);
    return error ? { error } : { names: JSON.parse(box.firstElementChild.dataset.names) };
  };
}

export function add(page, place) {
  let shown, searches = 0;
  const { form, fields, fail } = open("add", async () => {
    const { error } = await shown;
    if (!error) page.add({ asked: asked(), name: fields.wfid.selectedOptions[0].text }, place);
    return error;
  });
  const show = fieldsIn(form, fail);

  function asked() {
    const given = { output: fields.output.value.trim(), workflow: fields.flow.value };
    const options = Object.fromEntries(Object.entries(given).filter(([, text]) => text));
    return { wfid: Number(fields.wfid.value), version: fields.version.value.trim(), options, params: changedIn(form) };
  }

  async function choose() {
    const flows = await offerTags(asked());
    fields.flow.replaceChildren(...(flows.length > 1 ? flows : []).map((name) => new Option(name)));
    fields.flow.parentElement.hidden = flows.length < 2;
    return show([asked()]);
  }

  async function search() {
    const mine = ++searches;
    const { items = [], error } = await call(`/api/workflows?limit=200&q=${encodeURIComponent(fields.search.value)}`);
    if (mine !== searches) return {};
    const found = items.filter((item) => item.kind !== "workspace");
    form.querySelector("[data-fields]").replaceChildren();
    fields.wfid.replaceChildren(...found.map((item) => new Option(item.name, item.id)));
    if (found.length) return choose();
    fail(error ?? { message: "No workflow was found." });
    return {};
  }

  fields.search.oninput = () => (shown = search());
  fields.wfid.onchange = () => {
    fields.version.value = "";
    form.querySelector("[data-fields]").replaceChildren();
    shown = choose();
  };
  fields.version.onchange = () => (shown = choose());
  fields.flow.onchange = () => (shown = show([asked()]));
  shown = search();
}

export function change(page) {
  const cells = page.chosen;
  const versions = new Set(cells.map((cell) => cell.asked.version));
  const versionNow = versions.size > 1 ? "" : cells[0].asked.version;
  let shown, before = {}, edits = {};
  const { form, fields, fail } = open("change", async () => {
    const { namesOf, error } = await shown;
    if (error) return error;
    noteEdits(fields.every.checked);
    page.reask(cells, (cell) => {
      const [asked, names] = [moved(cell), namesOf(cell)];
      const params = Object.entries(asked.params).filter(([name]) => names.includes(name));
      return { ...asked, params: Object.fromEntries(params) };
    });
  });
  const show = fieldsIn(form, fail);

  function moved({ asked }) {
    const version = fields.version.value.trim();
    return { ...asked, version: version === versionNow ? asked.version : version, params: { ...asked.params, ...edits } };
  }

  function noteEdits(takesAll) {
    for (const { name, text } of typedIn(form)) if (takesAll || text !== before[name]) edits[name] = text;
  }

  /** Cells of one version have the same parameters, so the first stands for them all. */
  async function load() {
    noteEdits(false);
    const kindOf = (cell) => JSON.stringify([moved(cell).wfid, moved(cell).version, cell.asked.options.workflow]);
    const kinds = [...new Set(cells.map(kindOf))];
    if (kinds.length > MOST_ASKED) return { error: { message: `Select cells of ${MOST_ASKED} versions at most.` } };
    const { names, error } = await show(kinds.map((kind) => moved(cells.find((cell) => kindOf(cell) === kind))));
    if (names) before = Object.fromEntries(typedIn(form).map((item) => [item.name, item.text]));
    return { error, namesOf: (cell) => names[kinds.indexOf(kindOf(cell))] };
  }

  fields.version.value = versionNow;
  fields.version.placeholder = versions.size > 1 ? "Each keeps its own" : "Always the latest";
  fields.version.onchange = () => (shown = load());
  form.querySelector("[data-several]").hidden = cells.length < 2;
  offerTags(cells[0].asked);
  shown = load();
}

export function moveTo(page) {
  const cells = page.chosen;
  const { fields } = open("move", () => {
    const [ids, target] = [cells.map((cell) => cell.id), fields.sheet.value || page.newSheet()];
    const spans = ids.length > 1 ? {} : { rows: Number(fields.rows.value), columns: Number(fields.columns.value) };
    const stays = target === page.sheet.id && (spans.rows !== cells[0].rows || spans.columns !== cells[0].columns);
    const place = parseAddress(fields.address.value || (stays && spans.rows ? addressOf(cells[0]) : ""));
    page.book.change((book) => move(book, ids, target, place, spans));
    page.show(target);
    setTimeout(() => page.focus(ids[0])); // Once the dialog has closed.
  });
  const sheets = page.book.data.sheets.map((sheet) => new Option(sheet.name, sheet.id));
  fields.sheet.replaceChildren(...sheets, new Option("A new sheet", ""));
  fields.sheet.value = page.sheet.id;
  for (const span of ["rows", "columns"]) {
    Object.assign(fields[span], { value: cells[0][span], disabled: cells.length > 1 });
  }
}

export function rename(page) {
  const { id, name } = page.sheet;
  const { fields } = open("rename", () => {
    const wanted = fields.title.value.trim() || name;
    if (wanted === name) return;
    page.book.change((book) => Object.assign(sheetWith(book, id) ?? {}, { name: freeName(book, wanted) }));
  });
  fields.title.value = name;
  fields.title.select();
}

export function save(page) {
  const [cell] = page.chosen;
  open("save", async (fields) => {
    const tag = fields.tag.value.trim();
    const { version, error } = await send("/api/cells/versions", { cell: cell.asked, tag, move: fields.move.checked });
    if (error) return error;
    page.reask([cell], ({ asked }) => ({ ...asked, version, params: {} }));
    page.runs.doubt(false); // Tags have changed, and perhaps the latest version.
    page.notify(`${addressOf(cell)} is saved as the version tagged "${tag}".`);
  });
}

export function analogy(page) {
  const cells = page.chosen;
  open("analogy", async (fields) => {
    const { wfid } = cells[0].asked;
    if (cells.some((cell) => cell.asked.wfid !== wfid)) {
      return { message: "These cells are of several workflows.", remedy: "Select cells of one." };
    }
    // Each analogy may become the latest version, so first settle which version each cell has.
    const versions = cells.map((cell) => page.runs.of(cell.asked).view?.version ?? cell.asked.version);
    const [a, b, replies] = [fields.before.value.trim(), fields.after.value.trim(), new Map()];
    for (const c of new Set(versions)) replies.set(c, await send(`/api/workflows/${wfid}/analogies`, { a, b, c }));
    const replyFor = (cell) => replies.get(versions[cells.indexOf(cell)]);
    const done = cells.filter((cell) => !replyFor(cell).error && cellWith(page.book.data, cell.id));
    if (!done.length) return replyFor(cells[0]).error;
    page.reask(done, (cell) => ({ ...cell.asked, version: String(replyFor(cell).version) }));
    page.runs.doubt(false);
    const lines = cells.flatMap((cell) => {
      const { error, skipped = [], warnings = [] } = replyFor(cell);
      const remarks = error ? [`not changed: ${error.message}`] : [...skipped.map((x) => `left out: ${x}`), ...warnings];
      return remarks.map((remark) => `${addressOf(cell)}: ${remark}`);
    });
    page.notify([`The analogy was applied to ${done.length} of ${cells.length} cells.`, ...lines].join("\n"), lines.length > 0);
  });
  offerTags(cells[0].asked);
}
