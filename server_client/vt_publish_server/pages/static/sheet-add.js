// On a workflow's or a result's page: sending a result, or a sweep, to the spreadsheet.

import { send, showProblem } from "./calls.js";
import { changedIn, handOver } from "./sheet-calls.js";

const OPTIONS = ["output", "value", "cell", "workflow", "args"];
const TYPING_MS = 400;
const button = document.querySelector("[data-to-sheet]");

function asked() {
  const data = new FormData(button.form);
  const options = OPTIONS.map((name) => [name, data.get(name)?.trim()]);
  return {
    wfid: Number(button.dataset.toSheet),
    version: data.get("version") ?? "",
    options: Object.fromEntries(options.filter(([, text]) => text)),
    params: changedIn(button.form),
  };
}

button.hidden = false;
button.addEventListener("click", () => {
  if (button.form.reportValidity()) handOver({ asked: asked(), name: button.dataset.name });
});

async function offerSweep(form) {
  const { parameters = [] } = await send("/api/cells/offer", asked());
  const rows = [...form.querySelectorAll("[data-dimension]")].map((row) => ({
    row,
    name: row.querySelector("select"),
    values: row.querySelector("input"),
  }));
  if (!parameters.some((item) => item.name === "version")) {
    parameters.push({ name: "version", label: "The version or tag", default: "" });
  }
  for (const { name } of rows) name.append(...parameters.map((p) => new Option(p.label, p.name)));
  rows[0].name.selectedIndex = 1;

  function arrange() {
    rows.forEach(({ row, name, values }, place) => {
      const now = parameters.find((item) => item.name === name.value)?.default;
      values.placeholder = now ? `Values; now ${now}` : "Values";
      row.hidden = place > 1 && !name.value && !rows[place - 1].name.value;
    });
  }

  let timer, turn = 0;
  async function plan(isFinal) {
    clearTimeout(timer);
    const mine = ++turn;
    const used = rows.filter(({ name, values }) => name.value && (isFinal || values.value.trim()));
    const sweep = { cell: asked(), dimensions: used.map((r) => [r.name.value, r.values.value]) };
    const { sheets, error } = await send("/api/sweeps", sweep);
    if (mine !== turn) return;
    const count = sheets?.reduce((sum, sheet) => sum + sheet.cells.length, 0);
    form.querySelector("[data-count]").textContent = count ? `${count} points` : "";
    // What is half typed is no mistake yet.
    showProblem(form.querySelector(".problem"), isFinal || error?.code === "too-many-points" ? error : null);
    if (isFinal && sheets) handOver({ sweep, sheets, name: button.dataset.name });
  }

  form.addEventListener("input", () => {
    arrange();
    clearTimeout(timer);
    timer = setTimeout(plan, TYPING_MS, false);
  });
  form.addEventListener("submit", (event) => {
    event.preventDefault();
    if (button.form.reportValidity()) plan(true);
  });
  arrange();
  form.hidden = false;
}

const sweepForm = document.querySelector("form#sweep");
if (sweepForm) offerSweep(sweepForm);
