// What the pages gain from script: progress in place, copy buttons and local times.
// Every page also works without it.

import { call, follow, pause, showProgress } from "./calls.js";

const PRESENCE_MS = 30_000;

for (const form of document.querySelectorAll("form[data-run]")) {
  form.addEventListener("submit", async (event) => {
    event.preventDefault();
    if (document.body.classList.contains("busy")) return;
    document.body.classList.add("busy");
    const panel = form.querySelector("[data-progress]");
    showProgress(panel, { active: true, status: event.submitter?.dataset.status ?? "Starting…" });
    panel.scrollIntoView({ block: "nearest" });
    const url = event.submitter?.getAttribute("formaction") ?? form.getAttribute("action");
    const body = new URLSearchParams(new FormData(form));
    const end = await follow(panel, await call(url, { method: "POST", body }));
    document.body.classList.remove("busy");
    if (end.next) location.assign(end.next);
    else panel.scrollIntoView({ block: "nearest" });
  });
}

for (const panel of document.querySelectorAll("[data-follow]")) {
  call(panel.dataset.follow)
    .then((progress) => follow(panel, progress))
    .then((end) => end.next && location.replace(end.next));
}

for (const slider of document.querySelectorAll("[data-slides]")) {
  const field = document.getElementById(slider.dataset.slides);
  slider.hidden = false;
  slider.addEventListener("input", () => (field.value = slider.value));
  field.addEventListener("input", () => (slider.value = field.value));
}

for (const button of document.querySelectorAll("[data-copy]")) {
  const text = button.closest(".snippet").querySelector("pre");
  button.hidden = false;
  button.addEventListener("click", async () => {
    try {
      await navigator.clipboard.writeText(text.textContent);
      button.textContent = "Copied";
    } catch {
      getSelection().selectAllChildren(text);
      button.textContent = "Selected";
    }
    await pause(2000);
    button.textContent = "Copy";
  });
}

// A date without a zone, as in a VisTrails file, is shown as it was written.
for (const time of document.querySelectorAll("time[datetime$='Z'], time[datetime*='+']")) {
  const date = new Date(time.dateTime);
  const local = new Date(date - date.getTimezoneOffset() * 60_000);
  if (!isNaN(local)) time.textContent = local.toISOString().slice(0, 16).replace("T", " ");
}

for (const row of document.querySelectorAll(".tree [data-focus]")) {
  const box = row.closest(".scroll");
  box.scrollTop = row.offsetTop - (box.clientHeight - row.offsetHeight) / 2;
}

for (const button of document.querySelectorAll("[data-back]")) {
  button.hidden = history.length < 2;
  button.addEventListener("click", () => history.back());
}

if ("presence" in document.body.dataset) {
  setInterval(() => fetch("/presence").catch(() => {}), PRESENCE_MS);
}
