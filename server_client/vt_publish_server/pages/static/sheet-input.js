// Selecting and moving cells, by pointer and by keyboard.

import { addressOf, cellWith, move } from "./sheet-places.js";

const ARROWS = { ArrowLeft: [0, -1], ArrowRight: [0, 1], ArrowUp: [-1, 0], ArrowDown: [1, 0] };
const DRAGS = { a: [-1, 0], d: [1, 0], w: [0, -1], s: [0, 1] };
const DRAG_STEP = 0.1; // Of a cell.
export const ZOOM_STEP = 1.4;
const ZOOMS = { "+": ZOOM_STEP, "=": ZOOM_STEP, "-": 1 / ZOOM_STEP, 0: 0 };
const ACTIONS = { Enter: "change", Delete: "remove", Backspace: "remove", m: "move" };

const placeOf = ({ dataset }) => ({ row: Number(dataset.row), column: Number(dataset.column) });

export function listen(page, actions) {
  const grid = page.grid.element;
  grid.addEventListener("click", (event) => {
    const [cell, place] = [".cell", ".place"].map((kind) => event.target.closest(kind));
    if (place) actions.add(null, placeOf(place));
    if (!cell || event.target.closest("a")) return;
    const adds = event.ctrlKey || event.metaKey || event.shiftKey || event.target.matches("input");
    page.select(cell.dataset.id, adds);
  });
  grid.addEventListener("keydown", (event) => {
    const isPlain = !(event.ctrlKey || event.metaKey || event.altKey);
    if (isPlain && event.target.matches(".cell") && press(page, actions, event)) event.preventDefault();
  });
  document.addEventListener("keydown", (event) => {
    const isUndo = (event.ctrlKey || event.metaKey) && event.key === "z" && !event.shiftKey;
    if (isUndo && page.book.canUndo && !document.querySelector("dialog[open]")) actions.undo();
  });
  listenForDrags(page, grid);
}

/** Returns whether the key means anything. */
function press(page, actions, { target, key: typed, shiftKey }) {
  const [cell, key] = [cellWith(page.book.data, target.dataset.id), typed.length > 1 ? typed : typed.toLowerCase()];
  if (key in ARROWS && shiftKey) {
    const [ids, [down, across]] = [page.along(cell.id), ARROWS[key]];
    const [sheet, place] = [page.sheet.id, { row: cell.row + down, column: cell.column + across }];
    page.book.change((book) => move(book, ids, sheet, place));
    page.focus(cell.id);
    page.say(`Moved to ${addressOf(cellWith(page.book.data, cell.id))}`);
  } else if (key in ARROWS) {
    page.focus(neighbour(page.sheet.cells, cell, ...ARROWS[key])?.id);
  } else if (key === " ") {
    page.select(cell.id, true);
    page.say(`${page.chosen.length} selected`);
  } else if (key in ZOOMS) {
    page.viewer.zoom([target], ZOOMS[key]);
  } else if (key in DRAGS) {
    page.viewer.nudge(target, ...DRAGS[key].map((part) => part * DRAG_STEP));
  } else if (key in ACTIONS) {
    if (!page.selected.has(cell.id)) page.select(cell.id, false);
    actions[ACTIONS[key]]();
  } else {
    return false;
  }
  return true;
}

/** The nearest cell in a direction; one that is in line comes first. */
function neighbour(cells, from, down, across) {
  const ahead = (cell) => (cell.row - from.row) * down + (cell.column - from.column) * across;
  const aside = (cell) => Math.abs(down ? cell.column - from.column : cell.row - from.row);
  return cells.filter((cell) => ahead(cell) > 0).sort((a, b) => aside(a) - aside(b) || ahead(a) - ahead(b))[0];
}

function listenForDrags(page, grid) {
  let ids = null;
  const targetOf = (event) => ids && event.target.closest?.(".cell, .place, #tabs a");
  const mark = (target) => {
    document.querySelector(".dropping")?.classList.remove("dropping");
    target?.classList.add("dropping");
  };
  grid.addEventListener("dragstart", (event) => {
    const cell = event.target.matches?.("header") && event.target.parentElement;
    if (!cell) return;
    ids = page.along(cell.dataset.id);
    event.dataTransfer.effectAllowed = "move";
    event.dataTransfer.setData("text/plain", cell.ariaLabel);
    grid.classList.add("dragging");
  });
  document.addEventListener("dragover", (event) => {
    mark(targetOf(event));
    if (targetOf(event)) event.preventDefault();
  });
  document.addEventListener("drop", (event) => {
    const [target, moved] = [targetOf(event), ids];
    if (!target) return;
    event.preventDefault();
    const sheet = target.dataset.sheet ?? page.sheet.id;
    const place = target.dataset.sheet ? {} : placeOf(target);
    end();
    page.book.change((book) => move(book, moved, sheet, place));
    page.show(sheet);
  });
  function end() {
    ids = null;
    mark(null);
    grid.classList.remove("dragging");
  }
  document.addEventListener("dragend", end);
}
