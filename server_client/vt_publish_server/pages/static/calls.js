// Calling the server from a page, and showing a run's progress or failure.

const POLL_MS = 350;
const SILENCE = {
  error: {
    message: "The server does not answer.",
    remedy: "Check your connection and that the server is running, then try again.",
  },
};

export const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms));

/** Ask one of the pages' addresses for JSON. A failure comes back as {error}. */
export async function call(url, options = {}) {
  try {
    const headers = { Accept: "application/json", ...options.headers };
    return await (await fetch(url, { ...options, headers })).json();
  } catch {
    return SILENCE;
  }
}

/** For an answer that is not JSON: {blob} or {error}. */
export async function fetchFile(url, options) {
  try {
    const reply = await fetch(url, options);
    return reply.ok ? { blob: await reply.blob() } : await reply.json();
  } catch {
    return SILENCE;
  }
}

/** A piece of a page, as the server renders it. Empty if it cannot be had. */
export async function piece(url) {
  const reply = await fetch(url).catch(() => null);
  return reply?.ok ? reply.text() : "";
}

export const asJson = (body) => ({
  method: "POST",
  headers: { "Content-Type": "application/json" },
  body: JSON.stringify(body),
});

export const send = (url, body = {}, options = {}) => call(url, { ...asJson(body), ...options });

/** Fill a box that the `problem` macro made, or hide it. */
export function showProblem(box, error) {
  box.hidden = !error;
  for (const part of box.querySelectorAll("[data-part]")) {
    part.textContent = error?.[part.dataset.part] ?? "";
    part.hidden = !part.textContent;
  }
}

export function showProgress(panel, progress) {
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
