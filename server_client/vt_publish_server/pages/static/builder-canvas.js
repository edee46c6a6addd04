// The drawing of a pipeline: selecting in it, dragging a connection, zooming, and modules' states.

import { quiet } from "./dom.js";

const LARGEST_FIT = 1.6;
const SMALLEST_FIT = 0.75; // Any smaller cannot be read, so it scrolls instead.
const DRAG_PIXELS = 6;

const shape = (tag) => document.createElementNS("http://www.w3.org/2000/svg", tag);
const numberOf = (part) => Number(part.id.slice(part.id.indexOf("-") + 1));

/** `on` has select(id, adding), selectLink(place), clear() and, if it may edit, join(from, to). */
export class Canvas {
  constructor(card, on) {
    this.box = card.querySelector(".scroll");
    this.on = on;
    this.scale = null; // It follows the room that there is.
    this.box.addEventListener("pointerdown", (event) => this.press(event));
    this.box.addEventListener("keydown", (event) => {
      if (event.key !== "Enter" && event.key !== " ") return;
      if (event.ctrlKey || event.metaKey) return;
      event.preventDefault();
      this.choose(event.target.closest(".node"), event.shiftKey);
    });
    for (const button of card.querySelectorAll("[data-zoom]")) {
      const factor = Number(button.dataset.zoom);
      button.addEventListener("click", () => {
        this.scale = factor ? Math.min(Math.max(this.shown * factor, 0.1), 6) : this.fitting();
        this.resize();
      });
    }
    new ResizeObserver(() => this.resize()).observe(card);
  }

  get svg() {
    return this.box.querySelector("svg");
  }

  draw(view, hint) {
    const focused = this.box.contains(document.activeElement) && document.activeElement.id;
    this.box.innerHTML = view.svg;
    if (!view.svg) this.box.append(quiet(hint));
    for (const title of this.box.querySelectorAll("title")) title.remove();
    for (const { id, name } of view.modules) {
      const node = this.box.querySelector(`#module-${id}`);
      node.setAttribute("role", "button");
      node.setAttribute("aria-label", `${name} (${id})`);
      node.setAttribute("tabindex", 0);
    }
    for (const path of this.box.querySelectorAll(".edge > path")) {
      const reach = path.cloneNode();
      reach.setAttribute("class", "reach");
      path.before(reach);
    }
    this.resize();
    if (focused) (this.box.querySelector(`#${focused}`) ?? this.box.querySelector(".node"))?.focus();
  }

  fitting() {
    const { width, height } = this.svg?.viewBox.baseVal ?? { width: 1, height: 1 };
    const room = this.box.getBoundingClientRect();
    return Math.min((room.width - 24) / width, (room.height - 24) / height, LARGEST_FIT);
  }

  resize() {
    if (!this.svg) return;
    const { width, height } = this.svg.viewBox.baseVal;
    this.shown = this.scale ?? Math.max(this.fitting(), SMALLEST_FIT);
    this.svg.setAttribute("width", width * this.shown);
    this.svg.setAttribute("height", height * this.shown);
  }

  mark(modules, link) {
    for (const node of this.box.querySelectorAll(".node")) {
      const isSelected = modules.includes(numberOf(node));
      node.classList.toggle("selected", isSelected);
      node.setAttribute("aria-pressed", isSelected);
    }
    for (const edge of this.box.querySelectorAll(".edge")) {
      edge.classList.toggle("selected", numberOf(edge) === link);
    }
  }

  reveal(id) {
    this.box.querySelector(`#module-${id}`)?.scrollIntoView({ block: "nearest", inline: "nearest" });
  }

  /** `states` maps ids to words. */
  showStates(states) {
    for (const node of this.box.querySelectorAll(".node")) {
      const state = states.get(numberOf(node));
      node.querySelector(".state")?.remove();
      delete node.dataset.state;
      if (!state) continue;
      const [frame, word] = [node.getBBox(), shape("text")];
      word.setAttribute("class", "state");
      word.setAttribute("x", frame.x + frame.width);
      word.setAttribute("y", frame.y - 2);
      word.textContent = node.dataset.state = state;
      node.append(word);
    }
  }

  choose(part, adding) {
    if (part?.matches(".node")) this.on.select(numberOf(part), adding);
    else if (part) this.on.selectLink(numberOf(part));
  }

  press(event) {
    if (event.button) return;
    document.activeElement.blur(); // What was being typed belongs to the module that was selected.
    const part = event.target.closest(".node, .edge");
    const adding = event.shiftKey || event.ctrlKey || event.metaKey;
    if (part?.matches(".node") && this.on.join && !adding && event.pointerType !== "touch") {
      this.drag(event, numberOf(part));
    } else if (part) this.choose(part, adding);
    else if (event.target.closest("svg")) this.on.clear();
  }

  /** A press that does not move is a click. The drawing may be replaced meanwhile. */
  drag(start, source) {
    const [band, over] = [shape("line"), new AbortController()];
    const { signal } = over;
    let [target, hasMoved] = [null, false];
    band.setAttribute("class", "band");
    const move = (event) => {
      hasMoved ||= Math.hypot(event.clientX - start.clientX, event.clientY - start.clientY) > DRAG_PIXELS;
      if (!hasMoved || !this.svg) return;
      for (const [end, { clientX, clientY }] of [[1, start], [2, event]]) {
        const point = new DOMPoint(clientX, clientY).matrixTransform(this.svg.getScreenCTM().inverse());
        band.setAttribute(`x${end}`, point.x);
        band.setAttribute(`y${end}`, point.y);
      }
      this.svg.append(band);
      target?.classList.remove("aimed");
      target = event.target.closest?.(`.node:not(#module-${source})`);
      target?.classList.add("aimed");
    };
    const end = (event) => {
      over.abort();
      band.remove();
      target?.classList.remove("aimed");
      if (event.type === "pointercancel") return;
      if (target) this.on.join(source, numberOf(target));
      else this.on.select(source, false);
    };
    addEventListener("pointermove", move, { signal });
    addEventListener("pointerup", end, { signal });
    addEventListener("pointercancel", end, { signal });
  }
}
