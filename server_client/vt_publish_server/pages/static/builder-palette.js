// The searchable list of modules that can be added.

import { make, quiet } from "./dom.js";

const MOST_SHOWN = 80;

function shortName(identifier) {
  const isLocal = identifier.startsWith("local:");
  return isLocal ? `${identifier.slice(6).replaceAll(".", "/")}.py` : identifier.split(".").pop();
}

/** The best first: the whole name, then its start, then a part of it, then its description. */
function search(modules, text) {
  const words = text.toLowerCase().split(/\s+/).filter(Boolean);
  const rank = ({ name }) => {
    const bare = name.toLowerCase().split("|").pop();
    const forms = [bare, bare.replace(/^(vtk|mpl)/, "")];
    const tests = [(form) => form === words[0], (form) => form.startsWith(words[0]), (form) => form.includes(words[0]), () => true];
    return tests.findIndex((test) => forms.some(test));
  };
  const says = (item) => `${item.name} ${shortName(item.package)} ${item.doc}`.toLowerCase();
  return modules
    .filter((item) => words.every((word) => says(item).includes(word)))
    .map((item) => [rank(item), item])
    .sort(([first, one], [second, other]) => first - second || one.name.length - other.name.length)
    .map(([, item]) => item);
}

export function showPalette(card, { modules, problems, error }, add) {
  const [field, box] = [card.querySelector("input"), card.querySelector(".scroll")];
  if (error) return box.replaceChildren(quiet(`The modules could not be listed: ${error.message}. ${error.remedy}`));

  const entries = (found, withPackage) => [
    ...found.slice(0, MOST_SHOWN).map((item) => {
      const options = { className: "entry", title: item.doc, onclick: () => add(item), "aria-label": `Add ${item.name}` };
      const home = withPackage && make("span", { className: "quiet" }, shortName(item.package));
      return make("button", options, make("span", {}, item.name.split("|").pop()), home);
    }),
    ...(found.length > MOST_SHOWN ? [quiet(`Search to find ${found.length - MOST_SHOWN} more.`)] : []),
  ];
  const packages = [...new Set(modules.map((item) => item.package))];
  const groups = packages.map((name) => {
    const own = modules.filter((item) => item.package === name);
    const summary = make("summary", {}, `${shortName(name)} (${own.length})`);
    return make("details", { open: modules.length < 40 }, summary, entries(own, false));
  });
  const warnings = problems.map((text) => make("p", { className: "notice caution quiet" }, text));

  field.oninput = () => {
    const found = field.value.trim() && entries(search(modules, field.value), true);
    box.replaceChildren(...(found || groups), ...warnings);
    if (found && !found.length) box.prepend(quiet("No module matches."));
    box.scrollTop = 0;
  };
  card.onkeydown = (event) => {
    const stops = [field, ...box.querySelectorAll("summary, :is(.scroll, [open]) > .entry")];
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (step) stops[stops.indexOf(event.target) + step]?.focus();
    else if (event.key === "Enter" && event.target === field && field.value.trim()) {
      box.querySelector(".entry")?.click();
      field.select();
    } else return;
    event.preventDefault();
  };
  field.oninput();
}
