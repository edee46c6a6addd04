// Drawing a sheet: its headings, its empty places, and each cell with its labels and outputs.

import { showProblem } from "./calls.js";
import { byId, make } from "./dom.js";
import { MOST, USUAL_COLUMNS, addressOf, extent, inOrder, letters } from "./sheet-places.js";
import { isCamera } from "./sheet-views.js";

const MOST_PLACES = 2500; // In a larger sheet the empty ones are not drawn.

const copyOf = (id) => byId(id).content.firstElementChild.cloneNode(true);
const short = (text) => (/^-?\d+\.\d{7,}$/.test(text) ? String(Number(Number(text).toPrecision(6))) : text);

function setText(element, text) {
  if (element.textContent !== text) element.textContent = element.title = text;
}

function setArea(element, { row, column, rows = 1, columns = 1 }) {
  element.style.gridArea = `${row + 1} / ${column + 1} / span ${rows} / span ${columns}`;
  return element;
}

/** What a cell shows of an answer: {outputs} or {error}. */
export function shownBy(cell, view) {
  if (view.error) return { error: view.error };
  if (cell.part === undefined) return { outputs: view.outputs };
  if (cell.part < view.outputs.length) return { outputs: [view.outputs[cell.part]] };
  return { error: { message: `The result has no output ${cell.part + 1} any more.` } };
}

export function labelsOf({ asked, name, part }, view = {}) {
  const version = view.tags?.join(", ") || `version ${view.version?.slice(0, 8)}`;
  const { workflow, cell, output, value } = asked.options;
  const params = Object.entries(asked.params).filter(([name]) => !isCamera(name));
  const caption = [
    ...params.map(([name, text]) => `${name.replace(/^\d+\./, "")} = ${short(text)}`),
    params.length < Object.keys(asked.params).length && "turned",
    workflow,
    cell && `cell ${cell}`,
    output ?? value,
    part !== undefined && view.outputs && `${part + 1} of ${view.outputs.length}`,
  ];
  return {
    title: view.name ? `${view.name}: ${version}${asked.version ? "" : " (latest)"}` : name,
    caption: caption.filter(Boolean).join(", "),
  };
}

function outputElement(output, label) {
  if (output.picture) return make("img", { src: output.picture, alt: label, draggable: false, loading: "lazy" });
  if (output.frame) return make("iframe", { sandbox: "allow-scripts", src: output.frame, title: label });
  // The server has escaped a table's text.
  if (output.table) return make("div", { innerHTML: output.table });
  if (output.value) return make("p", { className: "value", textContent: output.value });
  return make("pre", { textContent: output.text ?? (output.problem || "A browser cannot show this figure.") });
}

function fill(element, { outputs, error }, label) {
  const content = element.querySelector(".content");
  const mark = JSON.stringify([outputs, error]);
  if (element.mark === mark) return;
  element.mark = mark;
  element.classList.toggle("pictured", Boolean(outputs?.length && outputs.every((item) => item.picture)));
  element.classList.toggle("turnable", outputs?.length === 1 && Boolean(outputs[0].camera));
  content.replaceChildren(...(outputs ?? []).map((output) => outputElement(output, label)));
  if (error) {
    const box = content.appendChild(copyOf("failure"));
    box.removeAttribute("role"); // The status line counts them.
    showProblem(box, error);
  } else if (!outputs.length) {
    content.append(make("p", { className: "empty", textContent: "The run showed nothing." }));
  }
}

function stateOf(cell, { view, isFresh, isRunning }, isStopped) {
  if (!isFresh && isStopped) return ["stale", view ? "not checked" : "stopped"];
  if (!isFresh) return ["running", view ? "checking" : isRunning ? "running" : "waiting"];
  if (shownBy(cell, view).error) return ["failed", "failed"];
  return view.is_older ? ["stale", "older version"] : ["", ""];
}

export class Grid {
  #elements = new Map(); // By cell id. They are kept, so pictures do not flicker.
  #size = "";

  constructor(element) {
    this.element = element;
  }

  elementOf(id) {
    return this.#elements.get(id);
  }

  draw(sheet, runs, selected) {
    const [cells, focused] = [inOrder(sheet.cells), document.activeElement];
    const elements = new Map(cells.map(({ id }) => [id, this.#elements.get(id) ?? copyOf("cell")]));
    for (const [id, element] of this.#elements) if (!elements.has(id)) element.remove();
    this.#elements = elements;
    this.#drawPlaces(sheet);
    let next = this.element.firstElementChild;
    for (const cell of cells) {
      const element = elements.get(cell.id);
      if (element === next) next = next.nextElementSibling;
      else this.element.insertBefore(element, next);
      this.#drawCell(element, cell, runs, selected.has(cell.id));
    }
    if (focused.isConnected && focused !== document.activeElement) focused.focus({ preventScroll: true });
  }

  /** One narrow row and column beyond the last let a sheet grow. */
  #drawPlaces(sheet) {
    const used = extent(sheet);
    const rows = Math.max(used.rows, 1);
    const columns = Math.max(used.columns, sheet.sweep ? 2 : USUAL_COLUMNS);
    if (this.#size === (this.#size = `${rows} ${columns}`)) return;
    this.element.style.setProperty("--rows", rows);
    this.element.style.setProperty("--columns", columns);
    for (const old of this.element.querySelectorAll(".place, .heading")) old.remove();
    const upTo = (last) => Array.from({ length: last }, (_, n) => n + 1);
    const heading = (textContent, row, column) =>
      setArea(make("span", { className: "heading", textContent, ariaHidden: true }), { row, column });
    const place = (row, column) => {
      const title = `Add a result at ${addressOf({ row, column })}`;
      const button = make("button", { className: "place", textContent: "+", title, tabIndex: -1, ariaHidden: true });
      Object.assign(button.dataset, { row, column });
      return setArea(button, { row, column });
    };
    const [downs, acrosses] = [rows, columns].map((last) => upTo(Math.min(last + 1, MOST)));
    this.element.append(
      ...upTo(rows).map((row) => heading(row, row, 0)),
      ...upTo(columns).map((column) => heading(letters(column), 0, column)),
      ...(rows * columns > MOST_PLACES ? [] : downs.flatMap((row) => acrosses.map((column) => place(row, column)))),
    );
  }

  #drawCell(element, cell, runs, isSelected) {
    const run = runs.of(cell.asked);
    const view = (element.view = run.view ?? element.view); // Dimmed, until the new one comes.
    const { title, caption } = labelsOf(cell, view);
    const [address, [kind, state]] = [addressOf(cell), stateOf(cell, run, runs.isStopped)];
    const [badge, link, box] = ["[data-state]", "header a", "input"].map((part) => element.querySelector(part));
    setArea(element, cell);
    Object.assign(element.dataset, { id: cell.id, address, row: cell.row, column: cell.column });
    element.ariaLabel = [address, title, caption, state, isSelected && "selected"].filter(Boolean).join(", ");
    element.ariaBusy = !run.isFresh;
    element.classList.toggle("selected", isSelected);
    Object.assign(box, { checked: isSelected, ariaLabel: `Select ${address}` });
    setText(element.querySelector("h2"), title);
    setText(element.querySelector("[data-caption]"), caption);
    setText(badge, state);
    Object.assign(badge, { className: `badge ${kind}`, hidden: !state });
    Object.assign(link, { href: run.view?.link ?? "", hidden: !run.view?.link });
    if (run.view) fill(element, shownBy(cell, run.view), `${title}, ${caption}`);
  }
}
