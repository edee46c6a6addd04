// Finding, making and refilling elements, for the builder and the spreadsheet. Children are never read as HTML.

export const byId = (id) => document.getElementById(id);

/** `options` are properties, or attributes if they have a dash. Children may be absent, or lists. */
export function make(tag, options = {}, ...children) {
  const made = document.createElement(tag);
  for (const [name, value] of Object.entries(options)) {
    if (name.includes("-") || name === "list") made.setAttribute(name, value);
    else made[name] = value;
  }
  made.append(...children.flat(Infinity).filter(Boolean));
  return made;
}

export const quiet = (text) => make("p", { className: "quiet" }, text);

/** `label` says in full what a short `text` means. */
export function button(text, onclick, label = text) {
  const names = { "aria-label": label, "data-key": label, title: label };
  return make("button", { type: "button", className: "small", onclick, ...names }, text);
}

let refilling = false;

/** Replace a box's contents. The focus stays, with what was being typed, by `data-key`. */
export function refill(box, ...children) {
  const old = box.contains(document.activeElement) ? document.activeElement : null;
  const top = box.scrollTop;
  refilling = true;
  box.replaceChildren(...children.flat(Infinity).filter(Boolean));
  refilling = false;
  box.scrollTop = top;
  if (!old) return;
  const twin = box.querySelector(`[data-key="${CSS.escape(old.dataset.key ?? "")}"]`);
  if (twin && old.dataset.saved !== undefined && old.value !== old.dataset.saved) {
    twin.value = old.value;
    twin.dispatchEvent(new Event("input"));
  }
  box.tabIndex = -1;
  (twin ?? box).focus({ preventScroll: true });
  if (twin && old.selectionStart != null) twin.setSelectionRange?.(old.selectionStart, old.selectionEnd);
}

/** Call `save` with the fields' texts when the focus leaves `group`, or on Enter, if they changed. */
export function saveOnLeaving(group, fields, save) {
  const remember = () => fields.forEach((field) => (field.dataset.saved = field.value));
  const commit = () => {
    if (refilling || fields.every((field) => field.value === field.dataset.saved)) return;
    if (!fields.every((field) => field.reportValidity())) return;
    remember();
    save(fields.map((field) => field.value));
  };
  remember();
  group.addEventListener("focusout", (event) => fields.includes(event.relatedTarget) || commit());
  group.addEventListener("keydown", (event) => {
    const isLine = event.target.tagName === "INPUT";
    if (event.key === "Enter" && (isLine || event.ctrlKey || event.metaKey)) commit();
  });
  return commit;
}
