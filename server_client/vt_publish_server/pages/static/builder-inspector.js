// The selected module: its ports, with a fitting control for each value, and its connections.

import { button, byId, make, quiet, saveOnLeaving } from "./dom.js";

const MOST_UNFOLDED = 8; // Unused ports.
const TYPES = ["Variant", "Integer", "Float", "String", "Boolean", "List", "Dictionary", "File", "Color"];
const NUMBER = { int: /^-?\d*$/, float: /^(-?(\d+|\d*\.\d+)(e[-+]?\d+)?)?$/i };

const joined = (...parts) => make("div", { className: "joined" }, parts);

/** A vistrail writes a colour as three fractions. */
function hexOf(text) {
  const parts = text.split(",").map((part) => Math.round(parseFloat(part) * 255));
  const isColour = parts.length === 3 && parts.every((part) => part >= 0 && part <= 255);
  return isColour ? `#${parts.map((part) => part.toString(16).padStart(2, "0")).join("")}` : null;
}

/** A browser empties a control that its value does not fit, so such a value gets plain text. */
function control(form, text, port) {
  if (port.choices.length) {
    const choices = new Set([text, ...port.choices]);
    return make("select", {}, [...choices].map((value) => make("option", { value, selected: value === text }, value || port.default)));
  }
  if (form === "bool") {
    const checked = /^(true|1)$/i.test(text || port.default);
    const box = make("input", { type: "checkbox", checked, indeterminate: !(text || port.default) });
    box.value = text || (port.forms.length > 1 ? "False" : "");
    box.addEventListener("change", () => (box.value = box.checked ? "True" : "False"));
    return box;
  }
  if (form === "color" && (!text || hexOf(text))) return make("input", { type: "color", value: hexOf(text) ?? "#808080" });
  const common = { placeholder: port.default, spellcheck: false, autocomplete: "off", autocapitalize: "off" };
  if (NUMBER[form]?.test(text)) return make("input", { type: "number", step: form === "int" ? 1 : "any", ...common, value: text });
  if (form === "literal") Object.assign(common, { className: "literal", placeholder: port.default || "a Python literal, or text" });
  return make(text.includes("\n") ? "textarea" : "input", { ...common, value: text });
}

/** Ask which of these connections to make. Null if none is wanted. */
export function chooseConnection(title, options, nameOf) {
  const [dialog, list] = [byId("connecting"), byId("connections")];
  const sorted = options.toSorted((one, other) => other.sure - one.sure || other.free - one.free);
  const words = (item) => `${nameOf(item.source)} ${item.output} → ${item.port}${item.replaces ? ", in place of what it has" : ""}`;
  byId("connecting-title").textContent = title;
  list.replaceChildren(...sorted.map((item) => make("option", {}, words(item))));
  list.selectedIndex = 0;
  list.ondblclick = () => dialog.close("connect");
  list.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    dialog.close("connect");
  };
  dialog.returnValue = "";
  dialog.showModal();
  return new Promise((resolve) => {
    dialog.onclose = () => resolve(dialog.returnValue ? sorted[list.selectedIndex] : null);
  });
}

/** Each way in which these inputs of a module could be fed that they are not already. */
export function connections(module, inputs) {
  return inputs.flatMap((port) => {
    const free = !(port.links.length || port.values.length);
    return module.sources[port.type]
      .filter((item) => !port.links.some(([id, output]) => id === item.module && output === item.port))
      .map(({ module: source, port: output, sure }) => ({ source, output, port: port.name, sure, free, replaces: !free && !port.many }));
  });
}

/** `host` has editable, act(action), connect(module, options), select(id), nameOf(id) and show(output). */
export class Inspector {
  constructor(host) {
    this.host = host;
    this.unfolded = { id: null, open: false, text: "" };
  }

  parts(module) {
    this.module = module;
    if (this.unfolded.id !== module.id) this.unfolded = { id: module.id, open: false, text: "" };
    const isInUse = (port) => port.values.length || port.links.length || port.required || port.own;
    const unused = module.inputs.filter((port) => !isInUse(port));
    const isFolded = unused.length > MOST_UNFOLDED;
    const inputs = isFolded ? module.inputs.filter(isInUse) : module.inputs;
    return [
      quiet([`${module.name}, of ${module.package}`, module.doc.split("\n\n")[0]].filter(Boolean).join(" · ")),
      module.problem && make("p", { className: "notice caution" }, `It cannot run: ${module.problem}`),
      module.inputs.length > 0 && make("div", {}, make("h3", {}, "Inputs"), inputs.map((port) => this.input(port))),
      isFolded && this.folded(unused),
      module.outputs.length > 0 && make("div", {}, make("h3", {}, "Outputs"), module.outputs.map((port) => this.output(port))),
      this.host.editable && module.takes_ports && this.portForm(),
      this.host.editable && this.labelField(),
    ];
  }

  /** Its functions keep to the module that is shown now. */
  actor(fields) {
    const module = this.module.id;
    return (kind, more) => this.host.act({ do: kind, module, ...fields, ...more });
  }

  heading(port, side, ...tools) {
    const act = this.actor({ port: port.name, side });
    const isLacking = port.required && !port.values.length && !port.links.length;
    const type = make("span", { className: "quiet" }, port.declared ? port.type : "");
    const need = isLacking && make("span", { className: "quiet lacking" }, " needed");
    const name = make("span", { className: "name" }, make("strong", {}, port.name), " ", type, need);
    const removal = this.host.editable && port.own && button("Remove", () => act("remove_port"), `Remove the ${side} ${port.name}`);
    return joined(name, tools, removal);
  }

  input(port) {
    const { host, module } = this;
    const act = this.actor({ port: port.name });
    const row = make("div", { className: "port" });
    const blank = () => this.value(port, { texts: port.forms.map(() => ""), forms: port.forms }, port.values.length, act);
    const [options, isUsed] = [connections(module, [port]), port.values.length + port.links.length > 0];
    const takesValue = host.editable && port.forms.length > 0;
    const another = (event) => {
      event.target.remove();
      row.appendChild(blank()).firstChild.focus();
    };
    const tools = [
      takesValue && port.many && isUsed && button("+", another, `Add a value to ${port.name}`),
      host.editable && options.length > 0 && button("Connect…", () => host.connect(module, options), `Connect ${port.name}`),
    ];
    const links = port.links.map(([id, output], place) => {
      const source = make("button", { className: "link name", onclick: () => host.select(id) }, `${host.nameOf(id)} ${output}`);
      return joined("from", source, host.editable && button("×", () => act("disconnect", { place }), `Disconnect ${host.nameOf(id)} from ${port.name}`));
    });
    const values = port.values.flatMap((value, place) => this.value(port, value, place, act));
    row.append(this.heading(port, "input", tools), ...links, ...values, ...(takesValue && !isUsed ? [blank()] : []));
    return row;
  }

  value(port, { texts, forms, aliases = [] }, place, act) {
    const [isNew, name] = [place >= port.values.length, port.name + (place ? ` ${place + 1}` : "")];
    const fields = forms.map((form, part) => {
      const field = control(form, texts[part], port);
      const label = forms.length > 1 ? `${name}, part ${part + 1}` : name;
      field.setAttribute("aria-label", label);
      field.dataset.key = `${this.module.id} ${label}`;
      field.disabled = !this.host.editable;
      return field;
    });
    const removal = this.host.editable && !isNew && button("×", () => act("unset", { place }), `Unset ${name}`);
    const addAlias = (event) => {
      group.after(this.aliases(name, aliases, place, act));
      group.nextSibling.querySelector("input").focus();
      event.target.remove();
    };
    const isNamed = aliases.some(Boolean);
    const naming = this.host.editable && aliases.length > 0 && !isNamed && button("Alias", addAlias, `Give ${name} an alias`);
    const group = joined(fields, !fields.length && quiet("Called without a value"), naming, removal);
    const commit = saveOnLeaving(group, fields, (typed) => {
      const isEmptied = typed.every((text) => !text) && (isNew || forms[0] !== "str");
      act(isEmptied ? "unset" : "set", { place, texts: typed });
    });
    if (fields[0]?.matches("select, [type=checkbox], [type=color]") && fields.length === 1) group.addEventListener("change", commit);
    return isNamed ? [group, this.aliases(name, aliases, place, act)] : group;
  }

  /** The names by which `params=` sets the parts of a vistrail's value. */
  aliases(name, texts, place, act) {
    const fields = texts.map((value, part) => {
      const label = `Alias of ${name}${texts.length > 1 ? `, part ${part + 1}` : ""}`;
      const names = { "aria-label": label, "data-key": `${this.module.id} ${label}` };
      return make("input", { ...names, value, disabled: !this.host.editable, autocomplete: "off", autocapitalize: "off" });
    });
    const group = joined(make("span", { className: "quiet alias" }, "alias"), fields);
    saveOnLeaving(group, fields, (typed) => act("alias", { place, texts: typed }));
    return group;
  }

  folded(ports) {
    const [kept, list] = [this.unfolded, make("div")];
    const field = make("input", { type: "search", value: kept.text, placeholder: "Find a port", "aria-label": "Find a port", "data-key": "find" });
    const fill = () => {
      Object.assign(kept, { open: details.open, text: field.value });
      const found = ports.filter((port) => port.name.toLowerCase().includes(kept.text.trim().toLowerCase()));
      list.replaceChildren(...(kept.open ? found.map((port) => this.input(port)) : []));
    };
    const summary = make("summary", { "data-key": "more" }, `${ports.length} more inputs`);
    const details = make("details", { open: kept.open, ontoggle: () => details.open !== kept.open && fill() }, summary, field, list);
    field.oninput = fill;
    fill();
    return details;
  }

  output(port) {
    const { host, module } = this;
    const mayShow = host.show && module.is_vistrail && /^\w+$/.test(port.name);
    const show = mayShow && button("Show", () => host.show(`${module.id}.${port.name}`), `Show the output ${port.name}`);
    return make("div", { className: "port" }, this.heading(port, "output", show));
  }

  portForm() {
    const act = this.actor();
    const named = (label) => ({ "aria-label": label, "data-key": label, autocapitalize: "off", autocomplete: "off" });
    const side = make("select", named("Side of the new port"), ["input", "output"].map((word) => make("option", {}, word)));
    const name = make("input", { ...named("Name of the new port"), placeholder: "name", required: true });
    const type = make("input", { ...named("Type of the new port"), placeholder: TYPES[0], list: "types" });
    const onsubmit = (event) => {
      event.preventDefault();
      act("add_port", { side: side.value, port: name.value, type: type.value || TYPES[0] });
    };
    const add = make("button", { className: "small", "aria-label": "Add the port", "data-key": "add" }, "Add");
    const types = make("datalist", { id: "types" }, TYPES.map((value) => make("option", { value })));
    return make("form", { className: "port", onsubmit }, make("h3", {}, "New port"), joined(side, name, type, add), types);
  }

  labelField() {
    const [act, { id, label, name }] = [this.actor(), this.module];
    const field = make("input", { value: label, placeholder: name, "data-key": `${id} label` });
    const group = make("label", { className: "port" }, make("strong", {}, "Label in the drawing"), field);
    saveOnLeaving(group, [field], ([text]) => act("label", { name: text }));
    return group;
  }
}
