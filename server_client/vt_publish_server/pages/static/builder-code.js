// Editing code: one text with line numbers, and all the files or cells of a version.

import { button, make, quiet } from "./dom.js";

const INDENT = "    ";

/** Tab indents, so Escape and then Tab leaves it. */
export function editor(text, label, readOnly) {
  const options = { value: text, readOnly, spellcheck: false, wrap: "off", autocapitalize: "off" };
  const field = make("textarea", { ...options, "aria-label": label, "data-key": label });
  const numbers = make("pre", { "aria-hidden": true });
  const count = () => {
    const length = field.value.split("\n").length;
    numbers.textContent = Array.from({ length }, (_, line) => line + 1).join("\n");
    field.rows = length + 1;
  };
  let isLeaving = false;
  field.addEventListener("input", count);
  field.addEventListener("keydown", (event) => {
    const isPlain = !(readOnly || isLeaving || event.ctrlKey || event.metaKey || event.altKey || event.isComposing);
    if (event.key !== "Shift") isLeaving = event.key === "Escape";
    if (isPlain && (event.key === "Tab" || event.key === "Enter")) {
      event.preventDefault();
      if (event.key === "Tab") indent(field, event.shiftKey);
      else breakLine(field);
    }
  });
  count();
  return [make("div", { className: "editor" }, numbers, field), field];
}

// Unlike setting the value, this can be undone.
const type = (text) => document.execCommand("insertText", false, text);
const lineStart = ({ value, selectionStart }) => value.slice(0, selectionStart).lastIndexOf("\n") + 1;

function breakLine(field) {
  const line = field.value.slice(lineStart(field), field.selectionStart);
  type(`\n${line.match(/^\s*/)[0]}${line.endsWith(":") ? INDENT : ""}`);
}

function indent(field, backwards) {
  const isCaret = field.selectionStart === field.selectionEnd;
  if (isCaret && !backwards) return type(INDENT);
  const start = lineStart(field);
  const lines = field.value.slice(start, field.selectionEnd);
  const moved = backwards ? lines.replace(/^ {1,4}/gm, "") : lines.replace(/^(?=.)/gm, INDENT);
  if (moved === lines) return;
  field.selectionStart = start;
  type(moved);
  if (!isCaret) field.selectionStart = start;
}

/** A version's files, and a notebook's cells. `changed` is called when their text changes. */
export class Texts {
  constructor(box, editable, changed) {
    Object.assign(this, { box, editable, changed });
    box.addEventListener("input", changed);
  }

  show(view) {
    this.files = { ...view.files };
    this.cells = view.cells?.map((cell) => ({ ...cell }));
    this.saved = JSON.stringify(this.action);
    this.render();
  }

  /** Store the text with `send`. The cells then have new numbers, and what was typed since stays. */
  async save(send) {
    const [action, cells] = [this.action, [...(this.cells ?? [])]];
    if (!(await send(action))) return false;
    cells.forEach((cell, place) => (cell.index = action.cells[place].index = place));
    this.saved = JSON.stringify(action);
    return true;
  }

  get action() {
    const cells = this.cells?.map(({ index, source }) => ({ index, source })) ?? null;
    return { do: "write", files: { ...this.files }, cells };
  }

  get isChanged() {
    return this.saved !== undefined && JSON.stringify(this.action) !== this.saved;
  }

  render() {
    const cells = (this.cells ?? []).map((cell, place) => this.cell(cell, place));
    const files = Object.entries(this.files).map(([path, text]) =>
      this.part(path, text, (typed) => (this.files[path] = typed)),
    );
    const hint = quiet("Saving makes a version, and changes no file. To leave the editor, press Escape and then Tab.");
    this.box.replaceChildren(...cells.filter(Boolean), ...files, ...(this.editable ? [hint] : []));
  }

  part(title, text, keep, ...tools) {
    const [frame, field] = editor(text, title, !this.editable);
    field.addEventListener("input", () => keep(field.value));
    const heading = make("div", { className: "row apart" }, make("h3", {}, title), make("p", { className: "row" }, tools));
    return make("div", { className: "stack tight" }, heading, frame);
  }

  cell(cell, place) {
    if (cell.type !== "code") return null;
    const splice = (...change) => {
      this.cells.splice(...change);
      this.render();
      this.changed();
      (this.box.querySelector(`[aria-label^="Cell ${change[0]}"]`) ?? this.box.querySelector("textarea"))?.focus();
    };
    const blank = { index: null, source: "", tags: [], type: "code" };
    const isOnly = this.cells.filter((other) => other.type === "code").length === 1;
    const tools = this.editable && [
      button("Add below", () => splice(place + 1, 0, blank), `Add a cell below cell ${place}`),
      !isOnly && button("Delete", () => splice(place, 1), `Delete cell ${place}`),
    ];
    return this.part([`Cell ${place}`, ...cell.tags].join(", "), cell.source, (typed) => (cell.source = typed), tools);
  }
}
