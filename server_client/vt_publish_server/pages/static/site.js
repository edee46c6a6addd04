// What the pages gain from script: progress in place, copy buttons and local times.
// Every page also works without it. Other scripts may import `call`, `follow` and `showProblem`.

const POLL_MS = 350;
const PRESENCE_MS = 30_000;
const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Ask one of the pages' addresses for JSON. A failure comes back as {error}. */
export async function call(url, options = {}) {
  try {
    const headers = { Accept: "application/json", ...options.headers };
    return await (await fetch(url, { ...options, headers })).json();
  } catch {
    const remedy = "Check your connection and that the server is running, then try again.";
    return { error: { message: "The server does not answer.", remedy } };
  }
}

/** Fill a box that the `problem` macro made, or hide it. */
export function showProblem(box, error) {
  box.hidden = !error;
  for (const part of box.querySelectorAll("[data-part]")) {
    part.textContent = error?.[part.dataset.part] ?? "";
    part.hidden = !part.textContent;
  }
}

function showProgress(panel, progress) {
  const [status, log] = [panel.querySelector("[role=status]"), panel.querySelector(".log")];
  if (status.textContent !== progress.status) status.textContent = progress.status ?? "";
  if (log.textContent !== progress.log) {
    log.textContent = progress.log ?? "";
    log.scrollTop = log.scrollHeight;
  }
  panel.hidden = false;
  status.parentElement.hidden = !progress.status;
  log.hidden = !progress.log;
  panel.querySelector("progress").hidden = !progress.active;
  const cancel = panel.querySelector("[data-cancel]");
  cancel.hidden = !(progress.active && progress.cancel);
  cancel.onclick = async (event) => {
    event.preventDefault();
    const { error } = await call(progress.cancel, { method: "POST" });
    if (error) showProblem(panel.querySelector(".problem"), error);
  };
  if (!progress.active || !progress.cancel) showProblem(panel.querySelector(".problem"), progress.error);
}

/** Show a run in a panel that the `progress_panel` macro made, and return how it ended. */
export async function follow(panel, progress) {
  for (showProgress(panel, progress); progress.active; showProgress(panel, progress)) {
    await pause(POLL_MS);
    progress = await call(progress.follow);
  }
  return progress;
}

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
