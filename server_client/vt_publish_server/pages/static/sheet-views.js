// Looking at pictures: zoom and pan, which the browser does, and turning, which the server does.

import { byId, make } from "./dom.js";

const MOST_ZOOM = 32;
const DEGREES_ACROSS = 200; // For a drag from one side of a cell to the other.
const SLIGHT = 4; // Pixels that a click may slip.
const WHOLE = { scale: 1, x: 0, y: 0 }; // The shift is in widths and heights of a cell.
const CAMERA = { position: "CameraPosition", focal_point: "CameraFocalPoint", view_up: "CameraViewUp" };

export const isCamera = (name) => Object.values(CAMERA).includes(name.split(".")[1]);

const plus = (a, b, times = 1) => a.map((part, n) => part + times * b[n]);
const dot = (a, b) => a.reduce((sum, part, n) => sum + part * b[n], 0);
const cross = (a, b) => [1, 2, 0].map((n) => a[n] * b[(n + 1) % 3] - a[(n + 1) % 3] * b[n]);
const unit = (a) => a.map((part) => part / (Math.hypot(...a) || 1));

function rotated(vector, axis, degrees) {
  const [angle, along] = [(degrees * Math.PI) / 180, axis.map((part) => part * dot(axis, vector))];
  const off = plus(vector, along, -1);
  return plus(plus(along, off, Math.cos(angle)), cross(axis, off), Math.sin(angle));
}

/** The parameters for a scene that is dragged right and down by these angles. */
export function turned(camera, params, right, down) {
  const name = (key) => `${camera.module}.${CAMERA[key]}`;
  // The cell's own camera is ahead of its picture's while that is being drawn.
  const read = (key) => params[name(key)]?.match(/[^\s,()]+/g).map(Number) ?? camera[key];
  const focus = read("focal_point");
  let eye = plus(read("position"), focus, -1);
  let up = unit(cross(eye, cross(read("view_up"), eye)));
  eye = rotated(eye, up, -right);
  const side = unit(cross(up, eye));
  [eye, up] = [eye, up].map((vector) => rotated(vector, side, -down));
  const entries = Object.entries({ position: plus(focus, eye), focal_point: focus, view_up: up });
  const text = (vector) => `(${vector.map((part) => Number(part.toPrecision(12))).join(", ")})`;
  return Object.fromEntries(entries.map(([key, vector]) => [name(key), text(vector)]));
}

export class Viewer {
  #views = new WeakMap(); // By element. A cell without its own inherits the grid's.

  /** `turn(element, right, down)` asks for a VTK cell's picture from another side. */
  constructor(grid, turn) {
    Object.assign(this, { grid, turn });
    this.linked = byId("linked");
    this.turning = byId("turning");
    this.linked.addEventListener("change", () => {
      for (const cell of grid.querySelectorAll(".cell")) this.#show(cell, null);
    });
    grid.addEventListener("wheel", (event) => this.#wheel(event), { passive: false });
    grid.addEventListener("pointerdown", (event) => this.#drag(event));
  }

  /** About a point of the cell, in its widths and heights. */
  zoom(cells, factor, [atX, atY] = [0.5, 0.5]) {
    this.#adjust(cells, ({ scale, x, y }) => {
      const by = Math.min(Math.max(scale * factor, 1), MOST_ZOOM) / scale;
      return { scale: scale * by, x: atX - (atX - x) * by, y: atY - (atY - y) * by };
    });
  }

  /** As if it had been dragged by these parts of its width and height. */
  nudge(cell, across, down) {
    if (this.#turns(cell)) this.turn(cell, across * DEGREES_ACROSS, down * DEGREES_ACROSS);
    else this.#pan(cell, across, down);
  }

  #turns(cell) {
    return cell.classList.contains("turnable") && this.turning.checked;
  }

  #pan(cell, across, down) {
    this.#adjust([cell], ({ scale, x, y }) => ({ scale, x: x + across, y: y + down }));
  }

  #adjust(cells, change) {
    for (const element of this.linked.checked ? [this.grid] : cells) {
      const { scale, x, y } = change(this.#views.get(element) ?? this.#views.get(this.grid) ?? WHOLE);
      const kept = (shift) => Math.min(Math.max(shift, 1 - scale), 0);
      this.#show(element, { scale, x: kept(x), y: kept(y) });
    }
  }

  #show(element, view) {
    this.#views.set(element, view);
    const transform = view ? `translate(${view.x * 100}%, ${view.y * 100}%) scale(${view.scale})` : "";
    element.style.setProperty("--view", transform);
    element.classList.toggle("zoomed", view?.scale > 1);
  }

  #wheel(event) {
    const frame = event.target.closest(".pictured .frame");
    if (!frame || !(event.ctrlKey || event.metaKey)) return;
    event.preventDefault();
    const box = frame.getBoundingClientRect();
    const at = [(event.clientX - box.x) / box.width, (event.clientY - box.y) / box.height];
    const amount = Math.min(Math.max(event.deltaY * (event.deltaMode ? 16 : 1), -40), 40);
    this.zoom([frame.parentElement], Math.exp(-amount / 150), at);
  }

  #drag(start) {
    const frame = start.target.closest(".pictured .frame");
    if (!frame || start.button) return;
    const [cell, box, over] = [frame.parentElement, frame.getBoundingClientRect(), new AbortController()];
    const turns = this.#turns(cell) && !start.shiftKey;
    const angles = (event) =>
      [event.clientX - start.clientX, event.clientY - start.clientY].map((by) => (by / box.width) * DEGREES_ACROSS);
    const on = (type, listener) => frame.addEventListener(type, listener, { signal: over.signal });
    let [last, hasMoved] = [start, false];
    frame.setPointerCapture(start.pointerId);
    on("pointermove", (event) => {
      hasMoved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > SLIGHT;
      if (!turns) this.#pan(cell, (event.clientX - last.clientX) / box.width, (event.clientY - last.clientY) / box.height);
      else if (hasMoved) showTurn(frame, ...angles(event));
      last = event;
    });
    on("pointerup", (event) => turns && hasMoved && this.turn(cell, ...angles(event)));
    on("click", (event) => hasMoved && event.stopPropagation());
    on("lostpointercapture", () => {
      frame.querySelector(".cube")?.remove();
      setTimeout(() => over.abort()); // After the click.
    });
  }
}

/** The picture comes only after the drag, so meanwhile a cube shows how far it will turn. */
function showTurn(frame, right, down) {
  let cube = frame.querySelector(".cube");
  if (!cube) {
    const faces = Array.from({ length: 6 }, () => make("i"));
    cube = frame.appendChild(make("div", { className: "cube" }, faces));
  }
  cube.style.transform = `perspective(30rem) rotateX(${-down}deg) rotateY(${right}deg)`;
}
